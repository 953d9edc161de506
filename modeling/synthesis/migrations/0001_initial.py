import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('corpus', '0001_initial'),
        ('jobs', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Pairing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('split', models.CharField(choices=[('train', 'Train'), ('test', 'Test')], max_length=5)),
                ('seed', models.BigIntegerField()),
                ('failure', models.TextField(blank=True)),
                ('case', models.OneToOneField(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='pairing', to='corpus.case')),
                ('dataset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='pairings', to='corpus.dataset')),
                ('face', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='corpus.face')),
                ('job', models.ForeignKey(help_text='Once tried', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='pairings', to='jobs.job')),
                ('thought', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='corpus.thought')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('dataset'), models.F('number'), name='one_pairing_per_number')],
            },
        ),
    ]
