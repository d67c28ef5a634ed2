"""The docs against the product."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_table_of_layers_is_the_importers_own(tazza):
    page = (ROOT / "docs/layers.md").read_text()
    assert page[page.index("| Layer") :] == tazza("doctor", "--layers").stdout


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page} links to {file}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [title.lower().replace(" ", "-") for title in titles], page
