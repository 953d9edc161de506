import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('corpus', '0001_initial'),
        ('systems', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='TrainingRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('dataset_name', models.CharField(max_length=200)),
                ('base', models.TextField()),
                ('evidence', models.JSONField()),
                ('hyperparameters', models.JSONField()),
                ('prompts', models.JSONField()),
                ('training_cases', models.JSONField()),
                ('validation_cases', models.JSONField()),
                ('left_out_cases', models.JSONField(default=list, help_text='Training cases that repeat a test case')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('adapter', models.CharField(blank=True, help_text='In the storage, once it is finished', max_length=200)),
                ('checkpoint', models.CharField(blank=True, max_length=200)),
                ('best_epoch', models.PositiveIntegerField(null=True)),
                ('samples', models.PositiveIntegerField(default=0)),
                ('skipped_samples', models.JSONField(default=list)),
                ('hardware', models.TextField(blank=True)),
                ('versions', models.JSONField(default=dict)),
                ('dataset', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='corpus.dataset')),
                ('system', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='systems.system')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Step',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('epoch', models.FloatField(help_text='How many epochs are done, with a fraction')),
                ('loss', models.FloatField()),
                ('validation_loss', models.FloatField(help_text="After an epoch's last step", null=True)),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='training.trainingrun')),
            ],
            options={
                'ordering': ['number'],
                'constraints': [models.UniqueConstraint(models.F('run'), models.F('number'), name='one_step_per_number')],
            },
        ),
    ]
