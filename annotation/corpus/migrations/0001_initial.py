import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Dataset',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('is_demo', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name='Face',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('image', models.FileField(max_length=200, upload_to='')),
                ('origin', models.TextField(help_text="The file's name where it came from")),
                ('expression', models.CharField(blank=True, max_length=40)),
                ('in_pool', models.BooleanField(default=False, help_text='Imported as a source for new cases')),
                ('left_out', models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name='Thought',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.TextField()),
                ('situation', models.TextField(blank=True)),
                ('traps', models.JSONField(default=list)),
                ('cluster', models.CharField(help_text='Shared by thoughts that contain one another', max_length=64)),
                ('sensitive', models.BooleanField(default=False, help_text='About suicide or self-harm')),
                ('left_out', models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name='Case',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(help_text='The `id` in files', max_length=200)),
                ('split', models.CharField(choices=[('train', 'Train'), ('test', 'Test')], default='test', max_length=5)),
                ('expression', models.CharField(blank=True, max_length=40)),
                ('thought', models.TextField(blank=True)),
                ('situation', models.TextField(blank=True)),
                ('traps', models.JSONField(default=list)),
                ('cluster', models.CharField(blank=True, help_text='Shared by cases with one thought; empty with no thought', max_length=64)),
                ('sensitive', models.BooleanField(default=False, help_text='About suicide or self-harm')),
                ('dataset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='cases', to='corpus.dataset')),
                ('face', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='cases', to='corpus.face')),
            ],
        ),
        migrations.CreateModel(
            name='Reply',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('stage', models.PositiveIntegerField()),
                ('source', models.CharField(max_length=32)),
                ('flag', models.CharField(blank=True, help_text='Such as cut off or empty', max_length=200)),
                ('text', models.TextField()),
                ('case', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='replies', to='corpus.case')),
            ],
        ),
        migrations.CreateModel(
            name='Dialogue',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('source', models.CharField(default='dataset', max_length=32)),
                ('rounds', models.PositiveIntegerField()),
                ('flag', models.CharField(blank=True, help_text='Such as a cut-off reply', max_length=200)),
                ('rejection', models.TextField(blank=True, help_text='The criteria that cleansing raters gave a 0')),
                ('ruling', models.CharField(blank=True, choices=[('keep', 'Keep'), ('exclude', 'Exclude')], help_text="An admin's last word", max_length=7)),
                ('ruling_reason', models.TextField(blank=True)),
                ('turns', models.JSONField()),
                ('case', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='dialogues', to='corpus.case')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('case'), models.F('source'), name='one_dialogue_per_source')],
            },
        ),
        migrations.AddConstraint(
            model_name='case',
            constraint=models.UniqueConstraint(models.F('dataset'), models.F('key'), name='one_case_per_key'),
        ),
        migrations.AddConstraint(
            model_name='reply',
            constraint=models.UniqueConstraint(models.F('case'), models.F('stage'), models.F('source'), name='one_reply_per_source'),
        ),
    ]
