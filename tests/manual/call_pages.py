"""The generated pages on the commands and on the Python interface."""

import inspect

import typer.main

import newsalpha
from newsalpha.cli import app
from newsalpha.models.saving import load_model
from newsalpha.stages import PIPELINE
from tests.manual.markdown import default_in_words, page, table


def commands_page():
    commands = typer.main.get_command(app).commands
    stages = {stage.name for stage in PIPELINE}
    shared = [option for option in commands["run"].params if option.name in ("out", "assignments")]
    parts = [
        "`newsalpha COMMAND --help` prints the same as this page. Every command that takes a study file also takes these options.",
        table(("option", "default", "meaning"), map(_option_row, shared)),
        "Each [stage](running.md#stages) is a command too, as in `newsalpha train STUDY.yaml`, and has no further options.",
    ]
    for name, command in commands.items():
        if name in stages:
            continue
        own = [
            option for option in command.params if option.name not in ("out", "assignments", "study") or name == "init"
        ]
        arguments = [option.metavar for option in command.params if option.param_type_name == "argument"]
        parts += [f"## {name}", f"```text\n{' '.join(['newsalpha', name, *arguments])}\n```", command.help]
        if rows := [_option_row(option) for option in own if option.help or option.param_type_name == "option"]:
            parts.append(table(("argument", "default", "meaning"), rows))
    return page("Commands", parts)


def python_page():
    study = newsalpha.Study
    methods = [name for name in vars(study) if not name.startswith("_") and inspect.getdoc(getattr(study, name))]
    methods = [name for name in methods if name != "run_stages"]
    functions = {"newsalpha": (newsalpha.compare, newsalpha.register_model), "newsalpha.models": (load_model,)}
    rows = [_call_row("Study" if name == "load" else "study", name, getattr(study, name)) for name in methods]
    directives = [f"::: newsalpha.study.Study\n    options: {{members: [{', '.join(methods)}]}}"]
    for package, members in functions.items():
        rows += [_call_row(package, function.__name__, function) for function in members]
        directives += [f"::: {function.__module__}.{function.__name__}" for function in members]
    parts = [
        "Everything starts from a `Study`, which is a study's settings together with its output folder. A fault in the input raises\n"
        "`newsalpha.InputError`. The examples run in a folder where `newsalpha synth demo` has written a synthetic study.",
        '```python\nfrom newsalpha import Study\n\nstudy = Study.load("demo/study.yaml").run()\n```',
        table(("call", "what it does"), rows),
        "`help(Study.run)` and the like print each call's parameters and an example, and the manual's site shows them below.\n"
        "[DataFrames and notebooks](dataframes.md) shows how to pass frames, and [The report](report.md#charts-and-tables-in-python) lists the charts of `study.plot`.",
        "<!-- site\n" + "\n\n".join(directives) + "\n-->",
    ]
    return page("The Python interface", parts)


def _option_row(option):
    is_argument = option.param_type_name == "argument"
    name = option.metavar if is_argument else " ".join(filter(None, [option.opts[0], option.metavar]))
    default = "required" if option.required else "" if option.default is False else default_in_words(option.default)
    return f"`{name}`", default, option.help or ""


def _call_row(owner, name, function):
    summary = " ".join(inspect.getdoc(function).split("\n\n")[0].split())
    if isinstance(function, property):
        return f"`{owner}.{name}`", summary
    parameters = [one.replace(annotation=one.empty) for one in inspect.signature(function).parameters.values()]
    return f"`{owner}.{name}({', '.join(str(one) for one in parameters if one.name != 'self')})`", summary
