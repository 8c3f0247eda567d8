"""The annotate stage."""

from newsalpha.core.context import Context
from newsalpha.core.parts import digest_of


def run(context: Context) -> None:
    assert context.settings.annotator
    due, parts = context.months_due("documents", digest_of(context.digest(), context.input_files))
    if due:
        from newsalpha.annotate.pipeline import annotate
        from newsalpha.core import spark

        annotations = annotate(spark.read(context, "documents", parts), context.settings.annotator)
        spark.write_table(context, "annotations", annotations, due, spark.task_count(context.spark(), parts, len(due)))
