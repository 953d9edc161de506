import evaluation.imports.models
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Upload',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=20)),
                ('name', models.TextField()),
                ('file', models.FileField(blank=True, upload_to=evaluation.imports.models.upload_path)),
                ('images', models.FileField(blank=True, upload_to=evaluation.imports.models.upload_path)),
                ('folder', models.TextField(blank=True, help_text='On the server, in place of a zip of faces')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
        ),
    ]
