from datetime import timedelta

from invrss_site.jobs.registry import URGENT, job
from invrss_site.jobs.running import Run
from localization.tracking.forgetting import expire
from localization.tracking.models import Recording


@job("Deleting expired positions", priority=URGENT, every=timedelta(minutes=15))
def expire_positions(run: Run) -> None:
    recordings = list(Recording.objects.select_related("site"))
    for done, recording in enumerate(recordings):
        run.report(done / len(recordings))
        expire(recording.site)
