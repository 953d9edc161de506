import django.db.models.deletion
import foundation.tokens
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('corpus', '0001_initial'),
        ('endpoints', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='System',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('source', models.CharField(default=foundation.tokens.new_token, max_length=32, unique=True)),
                ('base', models.TextField(blank=True, help_text="A local model's hub name or folder")),
                ('tuned', models.BooleanField(default=False, help_text='It cannot run until it has an adapter')),
                ('adapter', models.CharField(blank=True, help_text='A zip file in the storage', max_length=200)),
                ('evidence', models.JSONField(default=list, help_text='What it detects; nothing in standard prompting')),
                ('temperature', models.FloatField(default=0.0)),
                ('max_tokens', models.PositiveIntegerField(default=512)),
                ('prompts', models.JSONField(default=dict, help_text='Those that its adapter was trained with')),
                ('endpoint', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='systems', to='endpoints.endpoint')),
            ],
        ),
        migrations.CreateModel(
            name='Generation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('scenario', models.CharField(choices=[('benchmark', 'Benchmark'), ('simulation', 'Simulation')], max_length=10)),
                ('therapist_setup', models.JSONField()),
                ('client_setup', models.JSONField(default=dict)),
                ('prompts', models.JSONField()),
                ('client', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='endpoints.endpoint')),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='corpus.dataset')),
                ('system', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='generations', to='systems.system')),
            ],
        ),
        migrations.CreateModel(
            name='Evidence',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('answers', models.JSONField(help_text="The system's own words, by the hop's code")),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='corpus.case')),
                ('generation', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='evidence', to='systems.generation')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('generation'), models.F('case'), name='one_evidence_per_case')],
            },
        ),
        migrations.AddConstraint(
            model_name='generation',
            constraint=models.UniqueConstraint(models.F('system'), models.F('dataset'), models.F('scenario'), name='one_generation'),
        ),
    ]
