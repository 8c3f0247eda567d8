"""`python -m tests.manual` writes the generated pages and the editors' schema again."""

from tests.helpers import ROOT
from tests.manual.generated import GENERATORS

for name, generate in GENERATORS.items():
    (ROOT / name).write_text(generate(), encoding="utf-8")
    print(name)
