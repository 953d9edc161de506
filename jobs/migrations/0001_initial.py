import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('function', models.CharField(max_length=200)),
                ('key', models.TextField(help_text='Jobs with one function and key do the same work')),
                ('title', models.TextField()),
                ('settings', models.JSONField(default=dict)),
                ('versions', models.JSONField(default=dict)),
                ('queue', models.CharField(choices=[('api', 'Endpoints'), ('local', 'Local models'), ('files', 'Imports and exports')], default='api', max_length=10)),
                ('foreground', models.BooleanField(default=False, help_text='Run by a command or a request, not a worker')),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('interrupted', 'Interrupted'), ('paused', 'Paused'), ('cancelled', 'Cancelled'), ('failed', 'Failed'), ('done', 'Done')], db_index=True, default='queued', max_length=12)),
                ('attempt', models.PositiveIntegerField(default=0, help_text='Only the latest attempt may write')),
                ('stalls', models.PositiveIntegerField(default=0, help_text='Deaths in a row with no progress between')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('heartbeat', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('step', models.TextField(blank=True)),
                ('done', models.PositiveBigIntegerField(default=0)),
                ('total', models.PositiveBigIntegerField(default=0)),
                ('done_before', models.PositiveBigIntegerField(default=0, help_text='Where the last attempt ended')),
                ('seconds_left', models.FloatField(null=True)),
                ('input_tokens', models.PositiveBigIntegerField(default=0)),
                ('output_tokens', models.PositiveBigIntegerField(default=0)),
                ('cost', models.FloatField(default=0, help_text='In dollars')),
                ('spending_cap', models.FloatField(null=True)),
                ('message', models.TextField(blank=True, help_text='What came of it, or why it stopped')),
                ('result', models.JSONField(default=dict)),
                ('link', models.TextField(blank=True)),
                ('link_label', models.TextField(blank=True)),
                ('file', models.FileField(blank=True, max_length=400, upload_to='')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='LogLine',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(auto_now_add=True)),
                ('text', models.TextField()),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='log', to='jobs.job')),
            ],
        ),
    ]
