"""Returns and labels, as pure DataFrame functions."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from newsalpha.settings import Labels

ROLLING_SESSIONS, ROLLING_LEAST = 100, 20


def session_returns(levels: DataFrame, keys: list[str]) -> DataFrame:
    """Close-to-close returns. Joined on the session number, so that there is none across a halt or a gap."""
    before = levels.select(*keys, (F.col("number") + 1).alias("number"), F.col("close").alias("previous"))
    joined = levels.join(before, on=[*keys, "number"], how="inner")
    return joined.select(*keys, "number", "session", (F.col("close") / F.col("previous") - 1).alias("return"))


def classify(value: Column, threshold: float) -> Column:
    # 101 / 100 - 1 is a little over 0.01 in binary, and must still be stable.
    rounded = F.round(value, 12)
    if threshold == 0:
        return F.when(rounded > 0, "up").when(rounded <= 0, "down")
    return F.when(rounded > threshold, "up").when(rounded < -threshold, "down").when(value.isNotNull(), "stable")


def daily_labels(documents: DataFrame, prices: DataFrame, index: DataFrame, settings: Labels) -> DataFrame:
    """Label each document that has all the closes from the session before its own to the one after."""
    returns = session_returns(prices, ["company"])
    if settings.baseline == "market":
        market = session_returns(index, []).select("number", F.col("return").alias("market"))
        returns = returns.join(F.broadcast(market), on="number", how="inner")
        returns = returns.withColumn("return", F.col("return") - F.col("market"))

    usual = F.lit(0.0)
    if settings.baseline == "rolling_mean":
        # One mean serves both days. With day t in the next day's mean, news of t's move would seem to predict it.
        past = Window.partitionBy("company").orderBy("number").rangeBetween(-ROLLING_SESSIONS, -1)
        usual = F.when(F.count("return").over(past) >= ROLLING_LEAST, F.avg("return").over(past))

    today = returns.select("company", "number", "session", "return", usual.alias("usual"))
    tomorrow = returns.select(
        "company",
        (F.col("number") - 1).alias("number"),
        F.col("session").alias("label_end"),
        F.col("return").alias("next"),
    )
    value = (F.col("return") + F.col("next")) / 2 - F.col("usual")
    joined = documents.join(today, on=["company", "session"], how="inner").join(
        tomorrow, on=["company", "number"], how="inner"
    )
    return joined.where(value.isNotNull()).select(
        "document_id",
        "company",
        "session",
        value.alias("value"),
        (F.col("next") - F.col("usual")).alias("forward_return"),
        classify(value, settings.threshold).alias("label"),
        "label_end",
    )
