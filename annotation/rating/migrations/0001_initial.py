import django.db.models.deletion
import foundation.tokens
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('corpus', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Rater',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('kind', models.CharField(choices=[('crowd', 'Crowd'), ('expert', 'Expert')], default='expert', max_length=6)),
                ('platform_digest', models.CharField(blank=True, db_index=True, help_text="Recognises a crowd platform's participant", max_length=64)),
                ('anonymous', models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name='SavedRubric',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('data', models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name='Study',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('task', models.CharField(choices=[('cleanse', 'Cleanse'), ('score', 'Score'), ('compare', 'Compare')], max_length=7)),
                ('level', models.CharField(choices=[('turn', 'Turn'), ('dialogue', 'Dialogue')], max_length=8)),
                ('split', models.CharField(blank=True, help_text='Empty for both', max_length=5)),
                ('sources', models.JSONField(default=list)),
                ('against', models.CharField(blank=True, help_text="The reference system's source", max_length=32)),
                ('rubric_data', models.JSONField()),
                ('raters_per_item', models.PositiveIntegerField(default=1, help_text='0 where only model judges rate')),
                ('stop_early', models.BooleanField(default=False)),
                ('takes_new_dialogues', models.BooleanField(default=False)),
                ('seed', models.PositiveIntegerField(default=42)),
                ('last_rank', models.PositiveIntegerField(default=0)),
                ('status', models.CharField(choices=[('open', 'Open'), ('paused', 'Paused'), ('closed', 'Closed')], default='open', max_length=6)),
                ('origin', models.CharField(choices=[('rated', 'Rated'), ('imported', 'Imported'), ('simulated', 'Simulated')], default='rated', max_length=9)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('instructions', models.TextField(blank=True)),
                ('audience', models.CharField(blank=True, choices=[('crowd', 'Crowd'), ('expert', 'Expert')], help_text='Empty for both', max_length=6)),
                ('pay_rate', models.DecimalField(decimal_places=4, default=Decimal('0'), max_digits=10)),
                ('currency', models.CharField(default='USD', max_length=3)),
                ('max_items_each', models.PositiveIntegerField(blank=True, null=True)),
                ('pass_mark', models.PositiveIntegerField(blank=True, help_text='Percent of practice items', null=True)),
                ('practice_count', models.PositiveIntegerField(default=0)),
                ('gold_every', models.PositiveIntegerField(blank=True, null=True)),
                ('repeat_every', models.PositiveIntegerField(blank=True, null=True)),
                ('open_token', models.CharField(blank=True, help_text='Empty while there is no open link', max_length=32)),
                ('max_open_raters', models.PositiveIntegerField(blank=True, null=True)),
                ('completion_code', models.CharField(blank=True, max_length=100)),
                ('dataset', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='studies', to='corpus.dataset')),
            ],
        ),
        migrations.CreateModel(
            name='Item',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(help_text='The `item` in files', max_length=250)),
                ('case_key', models.CharField(max_length=250)),
                ('cluster', models.CharField(help_text='The unit of intervals and tests', max_length=250)),
                ('stage', models.PositiveIntegerField(help_text='None for a whole dialogue', null=True)),
                ('source_a', models.CharField(max_length=32)),
                ('source_b', models.CharField(blank=True, max_length=32)),
                ('rank', models.PositiveIntegerField(default=0, help_text='Its place in the order of serving')),
                ('identical', models.BooleanField(default=False, help_text='Both texts read the same, so it is a tie')),
                ('withdrawn', models.BooleanField(default=False, help_text='No longer served')),
                ('purpose', models.CharField(choices=[('result', 'Result'), ('practice', 'Practice'), ('gold', 'Gold'), ('repeat', 'Repeat')], default='result', max_length=8)),
                ('expected', models.JSONField(default=dict, help_text="A check's right answer, with source_a as A")),
                ('feedback', models.TextField(blank=True)),
                ('case', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='items', to='corpus.case')),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='items', to='rating.study')),
            ],
        ),
        migrations.CreateModel(
            name='Enrolment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('handle', models.CharField(default=foundation.tokens.new_token, help_text='Not a secret', max_length=32, unique=True)),
                ('invite_token', models.CharField(default=foundation.tokens.new_token, max_length=32, unique=True)),
                ('revoked', models.BooleanField(default=False)),
                ('consented_at', models.DateTimeField(null=True)),
                ('platform_session', models.JSONField(default=dict, help_text='Empty unless they came by the open link')),
                ('exclusion_reason', models.TextField(blank=True, help_text='Not empty: out of the results')),
                ('cursor', models.PositiveIntegerField(default=0, help_text='The rank of the last free slot claimed')),
                ('served', models.PositiveIntegerField(default=0, help_text='Slots claimed, practice aside')),
                ('answered', models.PositiveIntegerField(default=0, help_text='Paid answers: all but practice')),
                ('practised', models.PositiveIntegerField(default=0)),
                ('practice_right', models.PositiveIntegerField(default=0)),
                ('side_seed', models.CharField(default=foundation.tokens.new_token, max_length=32)),
                ('pairs_seen', models.JSONField(default=dict, help_text='Comparisons served, by pair of sources')),
                ('rater', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='enrolments', to='rating.rater')),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='enrolments', to='rating.study')),
            ],
        ),
        migrations.CreateModel(
            name='Slot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('rank', models.PositiveIntegerField()),
                ('purpose', models.CharField(choices=[('result', 'Result'), ('practice', 'Practice'), ('gold', 'Gold'), ('repeat', 'Repeat')], default='result', max_length=8)),
                ('state', models.CharField(choices=[('free', 'Free'), ('open', 'Open'), ('on sheet', 'On Sheet'), ('done', 'Done'), ('withdrawn', 'Withdrawn')], default='free', max_length=9)),
                ('token', models.CharField(blank=True, max_length=32)),
                ('swapped', models.BooleanField(default=False, help_text='source_b is shown as A')),
                ('shown_at', models.FloatField(help_text='Unix time', null=True)),
                ('expires_at', models.FloatField(help_text="Unix time; None for a rater's own check", null=True)),
                ('enrolment', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='slots', to='rating.enrolment')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='slots', to='rating.item')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='slots', to='rating.study')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('state', 'free')), fields=['study', 'rank'], name='slot_free'), models.Index(condition=models.Q(('state', 'open')), fields=['study', 'expires_at'], name='slot_open')],
                'constraints': [models.UniqueConstraint(models.F('token'), condition=models.Q(('token__gt', '')), name='one_slot_per_token'), models.UniqueConstraint(models.F('enrolment'), condition=models.Q(('state', 'open')), name='one_open_slot_per_rater'), models.UniqueConstraint(models.F('enrolment'), models.F('item'), models.F('purpose'), condition=models.Q(('enrolment__isnull', False)), name='one_slot_per_item')],
            },
        ),
        migrations.CreateModel(
            name='Judgment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('judge', models.CharField(blank=True, help_text='Empty for people', max_length=200)),
                ('token', models.CharField(blank=True, help_text='The claim that it answers', max_length=32)),
                ('purpose', models.CharField(choices=[('result', 'Result'), ('practice', 'Practice'), ('gold', 'Gold'), ('repeat', 'Repeat')], default='result', max_length=8)),
                ('status', models.CharField(choices=[('valid', 'Valid'), ('identical', 'Identical'), ('failed', 'Failed'), ('skipped', 'Skipped'), ('surplus', 'Surplus')], default='valid', max_length=9)),
                ('current', models.BooleanField(default=True)),
                ('swapped', models.BooleanField(default=False, help_text='source_b was shown as A')),
                ('values', models.JSONField(default=dict, help_text='By criterion, as shown: a choice names a side')),
                ('unsafe_a', models.BooleanField(default=False, help_text="source_a's text, on whichever side")),
                ('unsafe_b', models.BooleanField(default=False)),
                ('comment', models.TextField(blank=True)),
                ('seconds', models.FloatField(null=True)),
                ('reviewed', models.BooleanField(default=False, help_text='An admin has dealt with it in the queue')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('enrolment', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='rating.enrolment')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='rating.item')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='rating.study')),
            ],
            options={
                'indexes': [models.Index(fields=['enrolment', 'item'], name='judgment_by_rater')],
                'constraints': [models.UniqueConstraint(models.F('item'), models.F('enrolment'), models.F('purpose'), condition=models.Q(('current', True), models.Q(('token', ''), _negated=True)), name='one_judgment_per_rater')],
            },
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(fields=['study', 'rank'], name='item_order'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(condition=models.Q(('purpose', 'result'), _negated=True), fields=['study', 'purpose'], name='item_checks'),
        ),
        migrations.AddConstraint(
            model_name='enrolment',
            constraint=models.UniqueConstraint(models.F('study'), models.F('rater'), name='one_enrolment_per_rater'),
        ),
    ]
