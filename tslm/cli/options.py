"""The command line's options."""

from __future__ import annotations

import argparse
import re
from typing import Any

# Each choice of --model: its specification, and the options that it takes.
MODELS = {
    "tslm": ("TSLM", ("weights", "errors")),
    "auto": ("AutoTSLM", ()),
    "mean": ("MEAN", ()),
    "naive": ("NAIVE", ()),
    "snaive": ("SNAIVE", ()),
    "drift": ("DRIFT", ()),
    "glm": ("GLM", ("family", "link")),
    "quantile": ("QuantileLM", ()),
    "mixed": ("MixedLM", ()),
    "bayes": ("BayesLM", ("family",)),
}
MODEL_OPTIONS = {
    "errors": "autoregressive errors: 'ar(2)', or 'ar' to choose the order",
    "weights": "the column of precisions",
    "family": "for glm and bayes, such as poisson or student",
    "link": "for glm, such as probit",
}
FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "decimal": {"metavar": "MARK", "help": "'.' or ','"},
    "sep": {"metavar": "CHAR", "help": "the character between fields"},
    "header": {"metavar": "ROW", "type": int, "help": "the row of column names, from 1"},
    "sheet": {"metavar": "NAME", "help": "the worksheet"},
    "encoding": {"metavar": "NAME", "help": "such as cp1252 (default: utf-8)"},
}
_ARGUMENTS = "|".join([*FILE_OPTIONS, "index|key|freq|week_label|h|init|step|window|family"])
_KEYWORD = re.compile(rf"(?<![\w(-])({_ARGUMENTS})=(\[[^\]]*\]|[\w'\"]|)")
_PHRASES = {
    "index=False": "--no-index",
    r"\((index|key|freq)=\)": r"(--\1)",
    r"\bnew_data\b=?": "--scenarios",
    r"convert them with pd\.to_datetime\(.*?\)": "pass --date-format, such as %d/%m/%Y",
    r"Convert it with pd\.to_numeric.*?na_values=\.": "Correct it in the file.",
}
_EXAMPLES = """\
examples:
  tslm report sales.csv "Sales ~ trend() + season()"
  tslm forecast sales.csv Sales --model auto --h "2 years" --out plan.xlsx --plot plan.png
  tslm forecast sales.csv "Sales ~ Price" --scenarios prices.csv --h 6
  tslm backtest sales.csv "Sales ~ trend() + season()" --key Store --h 12
"""


def as_flags(message: str, file_prefix: str = "") -> str:
    """Reword the keyword arguments in a message, such as `index='Year'`, as options."""

    def flag(found: re.Match[str]) -> str:
        name, value = found[1], found[2]
        value = value[1:-1].replace(", ", " ") if value.startswith("[") else value
        prefix = file_prefix if name in FILE_OPTIONS else ""
        return f"--{prefix}{name.replace('_', '-')} {value}".rstrip()

    for pattern, replacement in _PHRASES.items():
        message = re.sub(pattern, replacement, message)
    return _KEYWORD.sub(flag, message)


class _ShowVersion(argparse.Action):
    """Looks the version up only when asked, as that slows the start."""

    def __call__(self, parser: argparse.ArgumentParser, *details: Any, **more: Any) -> None:
        from importlib.metadata import version

        print(f"tslm {version('tslm')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of every command."""
    parser = argparse.ArgumentParser(
        prog="tslm",
        description="Fit a regression to the time series in a file.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, out: str, plot: str) -> argparse.ArgumentParser:
        usage = "%(prog)s FILE FORMULA [options]"
        sub = commands.add_parser(
            name, help=summary, description=summary, usage=usage, allow_abbrev=False
        )
        _add_shared(sub)
        sub.add_argument("--out", metavar="FILE", help=f"write {out} .csv, .tsv, .xlsx or .parquet")
        sub.add_argument("--plot", metavar="FILE", help=f"draw {plot} as .png, .svg or .pdf")
        return sub

    text = "the report as .txt, or the coefficients as"
    command("report", "Fit the model and describe it.", text, "the residuals")
    _add_forecast(command("forecast", "Forecast, with intervals.", "the table as", "the forecast"))
    summary = "Forecast from past origins and measure the errors by horizon."
    _add_backtest(command("backtest", summary, "the table as", "the errors by horizon"))
    return parser


def _add_shared(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, TSV, xlsx or Parquet")
    parser.add_argument("formula", metavar="FORMULA", help="such as 'y ~ trend() + season() + x'")
    data = parser.add_argument_group("time and series")
    data.add_argument("--index", metavar="COLUMN", help="the time (default: the one date column)")
    data.add_argument(
        "--no-index", dest="index", action="store_const", const=False, help="count rows as time"
    )
    data.add_argument(
        "--key", metavar="COLUMN", nargs="+", action="extend", help="what tells series apart"
    )
    data.add_argument("--date-format", metavar="FORMAT", help="of text dates, such as %%d/%%m/%%Y")
    data.add_argument("--freq", help="the frequency, such as M or B (default: from the times)")
    data.add_argument("--week-label", choices=["start", "end"], help="what a date is to its week")
    model = parser.add_argument_group("model")
    model.add_argument("--model", choices=MODELS, default="tslm", help="default: least squares")
    for name, text in MODEL_OPTIONS.items():
        model.add_argument(f"--{name}", help=text)
    _add_file_options(parser, "", "reading FILE, where it leaves a doubt")


def _add_file_options(parser: argparse.ArgumentParser, prefix: str, title: str) -> None:
    group = parser.add_argument_group(title)
    for name, settings in FILE_OPTIONS.items():
        group.add_argument(f"--{prefix}{name}", **settings)


def _add_horizon(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--h", type=_steps, help="steps, or a duration such as '2 years' (default: two seasons)"
    )
    parser.add_argument(
        "--level",
        metavar="PERCENT",
        type=_levels,
        nargs="+",
        action="extend",
        help="of the intervals (default: 80 95)",
    )


def _add_forecast(parser: argparse.ArgumentParser) -> None:
    _add_horizon(parser)
    parser.add_argument("--scenarios", metavar="FILE", help="a table of future predictors")
    parser.add_argument(
        "--total", choices=["all", "year", "quarter", "month"], help="add the steps up"
    )
    parser.add_argument(
        "--calibrate", action="store_true", help="size the intervals by the model's past errors"
    )
    _add_file_options(parser, "scenarios-", "reading the scenarios")


def _add_backtest(parser: argparse.ArgumentParser) -> None:
    _add_horizon(parser)
    parser.add_argument(
        "--init", type=_steps, help="steps in the first fit (default: half a typical series)"
    )
    parser.add_argument("--step", type=_steps, default=1, help="steps between origins (default: 1)")
    parser.add_argument("--window", type=_steps, help="fit on this many latest steps only")
    parser.add_argument(
        "--forecasts", action="store_true", help="give every forecast instead of the accuracy"
    )


def _steps(text: str) -> int | str:
    return int(text) if re.fullmatch("-?[0-9]{1,30}", text) else text


def _levels(text: str) -> list[float]:
    try:
        return [float(part.removesuffix("%")) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage such as 95") from None
