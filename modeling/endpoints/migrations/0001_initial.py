import django.db.models.deletion
import foundation.tokens
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Endpoint',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('model', models.CharField(max_length=300)),
                ('local', models.BooleanField(default=False)),
                ('base_url', models.CharField(blank=True, help_text='Empty for OpenAI', max_length=500)),
                ('key_env', models.CharField(blank=True, help_text='The variable that holds the key', max_length=100)),
                ('key_file', models.CharField(blank=True, help_text='Names the file of a typed key', max_length=32)),
                ('allow_images', models.BooleanField(default=False)),
                ('concurrency', models.PositiveIntegerField(default=8)),
                ('input_price', models.FloatField(blank=True, help_text='Dollars for a million tokens', null=True)),
                ('output_price', models.FloatField(blank=True, help_text='Dollars for a million tokens', null=True)),
                ('token', models.CharField(default=foundation.tokens.new_token, editable=False, max_length=32)),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='PromptOverride',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('text', models.TextField()),
                ('changed_at', models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name='StoredCall',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(help_text='Digest of the model, place and request', max_length=64, unique=True)),
                ('place', models.TextField()),
                ('text', models.TextField()),
                ('ending', models.CharField(max_length=10)),
                ('input_tokens', models.PositiveIntegerField()),
                ('output_tokens', models.PositiveIntegerField()),
                ('endpoint', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='calls', to='endpoints.endpoint')),
            ],
        ),
    ]
