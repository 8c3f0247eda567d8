"""The verdict, in plain words. It rests on returns after the first possible trade, and never on accuracy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from msgspec import structs

from newsalpha.analysis.events.evidence import TOO_GOOD
from newsalpha.analysis.events.facts import Deaths, Evidence, Finding
from newsalpha.analysis.report.doubts import on_doubtful_moves
from newsalpha.analysis.report.figures_in_words import effect_in_words, interval_in_words, power_in_words
from newsalpha.analysis.report.interval import Interval
from newsalpha.analysis.report.plain import Record
from newsalpha.analysis.report.trading_outcome import TradingOutcome, TradingResult, trading_outcome
from newsalpha.core.statistics.estimates import LEVEL

SUSPICIOUS_CORRELATION = 0.1

Kind = Literal["edge", "predicts_only", "nothing_new", "no_evidence", "opposite", "too_good", "too_short", "exposed"]

_KIND_WITHOUT_AN_EDGE: dict[Finding, Kind] = {
    "predicts": "predicts_only",
    "prices": "nothing_new",
    "company": "nothing_new",
    "nothing": "no_evidence",
    "opposite": "opposite",
    "too_good": "too_good",
    "too_short": "too_short",
}
_TRADING_IN_WORDS: dict[TradingOutcome, str] = {
    "pays": "trading on it pays after costs",
    "loses": "trading on it loses money after costs",
    "unclear": "whether trading on it pays after costs cannot be told",
    "rests_on_shorts": "trading on it is shown to pay only with the shorts, who would owe any dividend",
    "rests_on_doubtful": "whether trading on it pays depends on moves that may be faults in the prices",
    "ruined": "trading on it lost all capital",
    "may_be_luck": "what trading on it earned after costs could be luck",
    "no_trades": "no trade was made",
}


class Verdict(Record, frozen=True):
    kind: Kind
    edge: bool
    finding: Finding  # whether the score predicts returns
    trading: TradingOutcome  # whether trading on it pays
    level: float  # of confidence
    headline: str
    detail: str
    advice: list[str]
    text: str  # the headline, the detail and the advice together
    judged_after: date | None = None  # only later sessions count, since the model may know the earlier ones

    def reworded(self, headline: str, advice: list[str]) -> "Verdict":
        return structs.replace(self, headline=headline, advice=advice, text=_joined(headline, self.detail, advice))


@dataclass(frozen=True)
class Case:
    """All that a verdict rests on."""

    evidence: Evidence
    deaths: Deaths
    trading: TradingResult | None  # None if no trade was made
    shortcuts: Sequence[str]
    subject: Literal["text", "signal"]
    one_class: str | None = None  # why every label is of one class, if that is so

    def verdict(self) -> Verdict:
        headline = self.with_warning(self._headline())
        detail = " ".join(self._detail())
        advice = [
            *self._on_ruin(),
            *on_doubtful_moves(self.evidence, self.trading, self.subject),
            *self._on_the_finding(),
            *self._on_entry(),
            *self._on_trading(),
            *self._on_survivors(),
        ]
        return Verdict(
            kind="edge" if self._is_an_edge else _KIND_WITHOUT_AN_EDGE[self.evidence.finding],
            edge=self._is_an_edge,
            finding=self.evidence.finding,
            trading=self._outcome,
            level=LEVEL,
            headline=headline,
            detail=detail,
            advice=advice,
            text=_joined(headline, detail, advice),
        )

    def with_warning(self, headline: str) -> str:
        """Put the study's shortcuts before a headline, if it takes any."""
        if not self.shortcuts:
            return headline
        return f"With shortcuts ({', '.join(self.shortcuts)}), so not to be believed. {headline}"

    @property
    def _outcome(self) -> TradingOutcome:
        return trading_outcome(self.trading)

    @property
    def _is_an_edge(self) -> bool:
        return self.evidence.finding == "predicts" and self._outcome == "pays"

    def _headline(self) -> str:
        evidence = self.evidence
        subject = f"the {self.subject}"
        trading = _TRADING_IN_WORDS[self._outcome]
        ruin = f" {trading.capitalize()}." if self._outcome == "ruined" else ""
        target = "the next session's return"
        if evidence.horizon != 1:
            target = f"the return of the next {evidence.horizon} sessions"

        if evidence.finding == "too_short":
            return (
                f"Too short to tell: {evidence.sessions} sessions were tested, and a verdict needs "
                f"{evidence.sessions_needed}.{ruin}"
            )
        if evidence.finding == "too_good":
            return f"Too good to believe: {subject} seems to know {target}.{ruin}"
        if evidence.finding == "predicts":
            if evidence.level == "day":
                target += " at the level of the day"
            if self._is_an_edge:
                return f"Evidence of an edge: {subject} predicts {target}, and {trading}."
            return f"{subject.capitalize()} predicts {target}, but {trading}."

        caveat = "as far as this much data can show, " if evidence.is_blurred else ""
        findings = {
            "opposite": f"{subject.capitalize()} predicts the opposite: a higher score comes before a lower return.",
            "prices": f"No edge: {caveat}{subject} says no more than prices tell about {target}.",
            "company": f"No edge: {caveat}{subject} says no more than the company tells about {target}.",
            "nothing": f"No evidence of an edge: {subject} is not shown to predict {target}.",
        }
        if self._outcome == "pays":
            trading = f"the trades made money after costs, but that cannot be credited to {subject}"
        return f"{findings[evidence.finding]} {trading.capitalize()}."

    def _detail(self) -> Iterator[str]:
        """Yield the figures behind the headline, a sentence at a time."""
        evidence = self.evidence
        if evidence.finding == "too_short":
            return
        if evidence.alone is None:
            yield "The score or the return does not vary, so they have no correlation."
        else:
            added = effect_in_words(evidence.beside) if evidence.beside else "nothing"
            yield (
                f"One deviation more in the score goes with {effect_in_words(evidence.alone)}. Beside past prices, "
                f"volatility, the sector and the company it adds {added}."
            )
        correlation = evidence.rank_correlation
        if correlation["value"] is not None:
            interval = interval_in_words(Interval(correlation["low"], correlation["high"]), digits=3)
            yield f"Its rank correlation with the forward return is {correlation['value']:+.3f}{interval}."
        trading = self.trading
        if trading and trading.net_alpha_interval.is_known and not trading.ruined_on:
            interval = interval_in_words(trading.net_alpha_interval, digits=1)
            yield f"Net alpha is {trading.net_alpha_bps:+.1f} bps a day{interval} over {trading.trades:,} trades."
            without = trading.undoubted
            if without and without.net_alpha_interval.is_known:
                interval = interval_in_words(without.net_alpha_interval, digits=1)
                yield f"Without doubtful moves of the prices it is {without.net_alpha_bps:+.1f}{interval}."

    def _on_ruin(self) -> Iterator[str]:
        if self.trading and self.trading.ruined_on:
            yield (
                f"The portfolio was wiped out on {self.trading.ruined_on}. Trading stopped, and the backtest's figures "
                "end with that session. A higher `backtest.max_positions` puts less capital into one stock."
            )

    def _on_the_finding(self) -> Iterator[str]:
        evidence = self.evidence
        what_to_check = (
            f"Check that the times and their zone are right, that the {self.subject} was not revised later, and that "
            "the prices could be traded at."
        )
        found_an_effect = evidence.finding not in ("nothing", "too_short")
        is_suspicious = abs(evidence.rank_correlation["value"] or 0) >= SUSPICIOUS_CORRELATION
        if self.one_class and not found_an_effect:
            yield self.one_class
        if evidence.finding == "too_good":
            yield f"No honest rank correlation lies beyond {TOO_GOOD}. {what_to_check}"
        elif found_an_effect and is_suspicious:
            yield f"A rank correlation of this size is far beyond published results. {what_to_check}"
        if evidence.level == "day":
            yield "The score tells when stocks move together, and not which of them does better than its peers."
        if evidence.finding == "company":
            yield "Which company or sector it is about, and how that has done before, explains what the score predicts."
        if evidence.finding == "nothing" or evidence.is_blurred:
            yield from self._on_power()

    def _on_power(self) -> Iterator[str]:
        """Say what the study could have found, and whether the score explains even the same day's move."""
        evidence = self.evidence
        effects = [effect for effect in (evidence.alone, evidence.beside) if effect]
        if effects:
            smallest = max(effect.smallest_found for effect in effects)
            yield power_in_words(smallest)
        if evidence.same_day and evidence.same_day.sign:
            yield f"The {self.subject} does explain the same day's move (t {evidence.same_day.t:.1f})."
        elif effects:
            yield (
                f"The {self.subject} is not shown to explain even the same day's move. Check its times, and that it "
                "is about these companies."
            )

    def _on_entry(self) -> Iterator[str]:
        drift = self.evidence.open_to_close
        if drift and drift.sign and not self._is_an_edge:
            yield (
                "News from before the open moves the price between the open and the close, by "
                f"{effect_in_words(drift)} for a deviation of its tone. This study enters after that; `entry: open` "
                "would catch it."
            )

    def _on_trading(self) -> Iterator[str]:
        if self._outcome == "rests_on_shorts":
            yield (
                "The prices are not known to hold dividends, so a fall on an ex-date would pass for a short's profit. "
                "Add the dividends as `actions`, or `dividends: true` to prices that hold them."
            )
        if self.trading and self._outcome == "may_be_luck":
            noun = "trials" if self.trading.trials > 1 else "trial"
            yield (
                f"The deflated Sharpe ratio is {self.trading.deflated_sharpe:.0%} after {self.trading.trials:,} "
                f"{noun}, and an edge needs {LEVEL:.0%}."
            )

    def _on_survivors(self) -> Iterator[str]:
        deaths = self.deaths
        if deaths.count == 0:
            how_many = "No company dies"
        elif deaths.outcome == "too_few":
            how_many = f"Only {deaths.count:,} of {deaths.members:,} companies die"
        else:
            return
        yield (
            f"{how_many} in this universe, in {deaths.company_years:,.0f} company-years. If it holds only "
            "survivors, the worst news is missing from it, and every figure is biased."
        )


def _joined(headline: str, detail: str, advice: list[str]) -> str:
    return " ".join(filter(None, [headline, detail, *advice]))
