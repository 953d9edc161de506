import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('rating', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Pair',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('first', models.CharField(help_text='The source that sorts first', max_length=32)),
                ('second', models.CharField(max_length=32)),
                ('finished', models.JSONField(default=list, help_text='Its clusters, in the order in which they finished')),
                ('countdown', models.PositiveIntegerField(default=0, help_text='Answers until the rule is next applied')),
                ('stopped', models.BooleanField(default=False, help_text='Its slots are withdrawn')),
                ('planned_cases', models.PositiveIntegerField(null=True)),
                ('planned_judgments', models.PositiveIntegerField(null=True)),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='stopping_pairs', to='rating.study')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('study'), models.F('first'), models.F('second'), name='one_row_per_pair')],
            },
        ),
    ]
