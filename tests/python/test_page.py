"""Uses the page of `xlift dump --html` in a real browser, and gives the graph to Graphviz."""

import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import ROOT
from playwright.sync_api import expect, sync_playwright

NAME = '</script><img src=x onerror="document.title=1"><!-- &amp; \\N /*data*/'
SOURCE = f"table = table.at[i].set(row)  # {NAME}\nscores = jnp.exp(table) @ table\n"
PROGRAM = """
module @"NAME" {
  func.func @main(%t: tensor<64x64xf32> loc("NAME"), %row: tensor<1x64xf32>, %i: tensor<i32>) -> tensor<64x64xf32> {
    %u = stablehlo.dynamic_update_slice %t, %row, %i, %i
      : (tensor<64x64xf32>, tensor<1x64xf32>, tensor<i32>, tensor<i32>) -> tensor<64x64xf32> loc("model.py":1:8)
    %e = stablehlo.exponential %u : tensor<64x64xf32> loc("NAME"("model.py":2:9))
    %n = stablehlo.negate %e : tensor<64x64xf32> loc("<b>.py":5:1)
    %s = stablehlo.dot %n, %u : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32> loc("model.py":2:9)
    return %s : tensor<64x64xf32>
  }
}
""".replace("NAME", NAME.replace("\\", "\\\\").replace('"', '\\"'))


@pytest.fixture
def xlift(tmp_path):
    (tmp_path / "model.py").write_text(SOURCE)
    (tmp_path / "p.mlir").write_text(PROGRAM)
    return lambda *arguments: subprocess.check_output(
        [ROOT / "target/debug/xlift", *arguments], cwd=tmp_path, timeout=600
    )


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("XLIFT_BROWSER") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("the page is not tested: there is no chromium on the PATH, and XLIFT_BROWSER names no browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, timeout=300_000)


@pytest.fixture
def show(browser, xlift, tmp_path):
    """Opens the page that a command makes. It must raise no error, and ask for no other file."""
    faults = []
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.set_default_timeout(120_000)
    expect.set_options(timeout=120_000)
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_page(*arguments):
        xlift(*arguments, "--html", "p.html")
        page.goto("about:blank")
        page.goto((tmp_path / "p.html").as_uri())
        return page

    yield open_page
    page.close()
    assert not faults


def column(page, title):
    return page.locator(f"#columns [data-title='{title}']")


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def test_a_click_on_an_op_shows_its_source_and_code(show):
    page = show("dump", "p.mlir")
    page.locator("#graph text.member", has_text="exponential").click()
    expect(column(page, "Source").locator(".selected")).to_contain_text("scores = jnp.exp(table) @ table")
    expect(column(page, "Fusion").locator(".box.selected")).to_contain_text("exponential")
    expect(column(page, "Kernel IR")).to_contain_text("output b1: f32[4096]")
    expect(column(page, "Machine code")).to_contain_text("ret")
    press(page, "HLO")
    column(page, "HLO").get_by_text("negate(").click()
    expect(column(page, "Source").locator(".selected")).to_contain_text("(the file was not read)")

    # The reason names the reader, which is a link.
    page.locator("#summary a", has_text="dot at model.py:2").first.click()
    expect(page.locator("#summary h2")).to_contain_text("contraction")
    expect(column(page, "Machine code")).to_contain_text("library")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#summary h2")).to_contain_text("kernel")


def test_a_copy_can_be_found_and_says_why(show):
    page = show("dump", "p.mlir")
    page.locator("#search").fill("copy")
    expect(page.locator("#found")).to_have_text("1 found")
    page.keyboard.press("Enter")
    expect(page.locator("#summary")).to_contain_text("which is not donated")
    press(page, "Steps")
    expect(page.locator("#steps tbody tr:visible")).to_have_count(1)


def test_memory_passes_and_the_program_have_views(show):
    page = show("dump", "p.mlir")
    press(page, "Memory")
    expect(page.locator("#timeline .block")).to_have_count(2)
    page.locator("#timeline .block").last.click()
    expect(page.locator("#buffers tr.selected")).to_contain_text("arena + 16384")
    page.locator("#buffers tr.selected a").click()
    expect(column(page, "Fusion")).to_contain_text("exponential")
    press(page, "Passes")
    page.locator("#changes button", has_text="fuse").click()
    expect(page.locator("#diff .added", has_text="fusion(").first).to_be_visible()
    press(page, "Program")
    expect(page.locator("#program [data-title=buffers]")).to_contain_text("peak: 32768 bytes")


def test_names_stay_text_in_the_page(show):
    page = show("dump", "p.mlir")
    expect(page.locator("#name")).to_have_text(NAME)
    page.locator("#graph text.member", has_text="exponential").click()
    expect(column(page, "Source").get_by_text(NAME)).to_have_count(2)
    expect(column(page, "Source")).to_contain_text("<b>.py")
    for view in ["Memory", "Passes", "Program"]:
        press(page, view)
    expect(page.locator("#buffers")).to_contain_text(NAME)
    assert page.title() == f"{NAME} · xlift"
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2


def test_every_step_of_loops_feeds_profiles_and_other_backends_can_be_selected(show):
    programs = ROOT / "snapshots/programs"
    for arguments, title in [
        (("dump", ROOT / "tests/formats/files/scan_cond.mlir"), "Machine code"),
        (("dump", programs / "feeds.mlir", "--backend", "opencl"), "OpenCL C"),
        (("dump", programs / "counted_loop.mlir", "--backend", "cuda"), "PTX"),
        (("bench", programs / "counted_loop.mlir"), "Kernel IR"),
    ]:
        page = show(*arguments)
        steps = page.locator("#graph [data-step]").count()
        assert steps > 2
        for step in range(steps):
            page.locator(f"#graph [data-step='{step}'] > .title").click()
            expect(page.locator("#summary h2")).to_contain_text(f"Step {step}:")
            expect(column(page, title)).to_be_visible()
    expect(page.locator("#facts")).to_contain_text("in all steps")
    expect(show("dump", "p.mlir", "--backend", "interp").locator("#program")).to_contain_text("exponential(")


@pytest.mark.skipif(not shutil.which("dot"), reason="the graph is not tested: Graphviz's dot is not on the PATH")
def test_graphviz_draws_the_graph_and_names_stay_text(xlift):
    def texts(program):
        done = subprocess.run(
            ["dot", "-Tsvg"], input=xlift("dump", program, "--graphviz", "-"), capture_output=True, check=True
        )
        assert not done.stderr
        return [element.text for element in ElementTree.fromstring(done.stdout).findall(".//{*}text")]

    assert {NAME, f"%0 {NAME}", "exponential", "<b>.py:5"} <= set(texts("p.mlir"))
    assert {"each iteration", "case 1"} <= set(texts(ROOT / "tests/formats/files/scan_cond.mlir"))
