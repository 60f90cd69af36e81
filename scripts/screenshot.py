"""Draw the README's screenshot from the demo.

python scripts/screenshot.py
"""

import asyncio
import re
import tempfile
from pathlib import Path

from assign.prepare import prepare
from refdb.reference import Reference
from refdb.simulate.demo import build_demo
from tui.app.shell import Conspec

OUTPUT = Path(__file__).resolve().parents[1] / "docs" / "screenshot.svg"


async def picture(folder):
    db, specimens = build_demo(folder)
    with Reference.open(db, writable=True) as reference:
        prepare(reference)
    app = Conspec(db, [specimens])
    async with app.run_test(size=(170, 33)) as pilot:

        async def settle():
            await pilot.pause(0.3)
            while app.jobs.active:
                await pilot.pause(0.3)

        await settle()
        await pilot.press("A", "y")
        verdicts = [specimen.result.verdict for specimen in app.desk.specimens]
        await pilot.press(*["down"] * verdicts.index("ambiguous"))
        app.say("")
        await settle()
        if app.problems:
            raise SystemExit(app.problems[0])
        svg = app.export_screenshot(title="conspec demo", simplify=True)
    app.close_files()
    return svg


def main():
    with tempfile.TemporaryDirectory() as folder:
        svg = asyncio.run(picture(Path(folder)))
    # Rich links a font on the web. The picture should need nothing but itself.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    OUTPUT.write_text(
        svg.replace("Fira Code, monospace", '"DejaVu Sans Mono", Menlo, Consolas, monospace'), "utf-8"
    )
    print(OUTPUT)


if __name__ == "__main__":
    main()
