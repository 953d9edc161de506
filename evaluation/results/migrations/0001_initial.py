import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('rating', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='ImportedPlan',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('judge', models.CharField(blank=True, help_text='Empty for people', max_length=200)),
                ('source_a', models.CharField(max_length=32)),
                ('source_b', models.CharField(blank=True, max_length=32)),
                ('stage', models.PositiveIntegerField(null=True)),
                ('planned', models.PositiveIntegerField()),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='rating.study')),
            ],
        ),
        migrations.CreateModel(
            name='Snapshot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('against', models.CharField(blank=True, max_length=200)),
                ('version', models.CharField(max_length=64)),
                ('made_at', models.DateTimeField(auto_now=True)),
                ('content', models.JSONField()),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='rating.study')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('study'), models.F('against'), name='one_snapshot_per_reference')],
            },
        ),
    ]
