import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('rating', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Reading',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('swapped', models.BooleanField(default=False, help_text='source_b was shown as A')),
                ('saw_image', models.BooleanField(default=False)),
                ('attempt', models.PositiveIntegerField(default=1)),
                ('reply', models.TextField(blank=True)),
                ('values', models.JSONField(default=dict, help_text='As shown; empty where it failed')),
                ('failure', models.TextField(blank=True)),
                ('judgment', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='readings', to='rating.judgment')),
            ],
        ),
        migrations.CreateModel(
            name='Judge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text="The endpoint's, as in Judgment.judge", max_length=200)),
                ('model', models.TextField()),
                ('sees_images', models.BooleanField(default=False)),
                ('prompts', models.JSONField()),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='judges', to='rating.study')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('study'), models.F('name'), name='one_judge_per_name')],
            },
        ),
    ]
