"""Running a study whose news may lie in Spark, as a DataFrame or a catalog table."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from newsalpha.core.processes import is_first_process
from newsalpha.engine.lending import Lenders
from newsalpha.engine.runner import Runner
from newsalpha.engine.stage import Stage
from newsalpha.errors import faults_explained
from newsalpha.inputs.news.spark_news import refresh_copies

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class CopyingRunner(Runner):
    """Has Spark bring its copies of such news up to date before they are ingested."""

    frames_in_spark: "Mapping[str, DataFrame]" = {}  # by the path of each one's copy

    def run_stages(
        self, stages: Sequence[Stage], show_progress: bool = False, lenders: Lenders | None = None
    ) -> list[Stage]:
        is_copied_already = lenders is not None and lenders.have_read(self.settings.paths(["news"]))
        if any("stories" in stage.writes for stage in stages) and not is_copied_already:
            self.copy_news_from_spark()
        return super().run_stages(stages, show_progress, lenders)

    def copy_news_from_spark(self) -> None:
        if is_first_process():
            with faults_explained():
                refresh_copies(self.settings, self.frames_in_spark, self.start_spark)
