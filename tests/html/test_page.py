"""The HTML report, used in a browser as a reader would use it."""

import json
import re
import shutil
import unittest

from harness import SOURCE, PageTest, edited, lanewise, page_of, profile, settle, source_move, time_in_sight
from playwright.sync_api import expect

HOSTILE = "</script><img src=x onerror=window.owned=1><!--"
CHOSEN_LINE = ".source [aria-selected=true]"
expect.set_options(timeout=60_000)


def length_in_sight(page):
    start, end = time_in_sight(page)
    return end - start


def finding(page, rule):
    """The first one of the rule, opened."""
    while not page.locator(f"[data-rule={rule}]").count():
        page.click("#findings .more")
    item = page.locator(f"[data-rule={rule}]").first
    if item.locator(".toggle").get_attribute("aria-expanded") == "false":
        item.locator(".toggle").click()
    settle(page)
    return item


def landings(figure):
    """Where each lane's bytes are drawn."""
    return figure.locator(".lane:not(.off) rect:last-of-type").evaluate_all(
        "(all) => all.map((rect) => [rect.getAttribute('x'), rect.getAttribute('y')])"
    )


def distinct(places, axis):
    return len({place[axis] for place in places})


class ReportTest(PageTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.profile = profile(cls.folder / "page.lw", "html_page", HOSTILE)
        cls.page = page_of(cls.profile)
        cls.report = json.loads(lanewise("report", cls.profile, "--format", "json"))

    def test_a_finding_leads_to_its_line_and_back(self):
        page = self.open(self.page)
        for rule, instruction in (("bank-conflict", "ld.shared"), ("uncoalesced-global", "st.global")):
            wanted = next(each for each in self.report["findings"] if each["rule"] == rule)
            finding(page, rule).locator(".where .place").click()
            expect(page.locator("#kernel h2")).to_have_text(wanted["kernel"])
            expect(page.locator(CHOSEN_LINE)).to_have_attribute("data-line", str(wanted["line"]))
            expect(page.locator(f"{CHOSEN_LINE} code")).to_have_text(wanted["source"])
            expect(page.locator(CHOSEN_LINE)).to_be_in_viewport()
            expect(page.locator(".ptx [aria-selected=true]")).to_contain_text(instruction)
            expect(page.locator(".ptx [aria-selected=true]")).to_be_in_viewport()
        page.go_back()
        expect(page.locator("#kernel h2")).to_have_text("tiles")

        linked = self.open(self.page, page.evaluate("location.hash"))
        expect(linked.locator(CHOSEN_LINE)).to_contain_text("= tile[threadIdx.x][threadIdx.y]")

    def test_a_finding_on_the_host_leads_to_its_line(self):
        page = self.open(self.page)
        finding(page, "pageable-copy").locator(".where .place").click()
        expect(page.locator(f"dialog {CHOSEN_LINE}")).to_contain_text("cudaMemcpy(")
        page.keyboard.press("Escape")
        expect(page.locator("dialog")).to_have_count(0)

    def test_lanes_fall_on_their_sectors_and_banks(self):
        page = self.open(self.page)
        sectors = finding(page, "uncoalesced-global").locator(".warp")
        expect(sectors.locator(".cost")).to_have_text("32 sectors where 4 would do")
        expect(sectors.locator(".readout")).to_contain_text("4,096 bytes apart")
        self.assertEqual(distinct(landings(sectors), 0), 32)
        sectors.get_by_text("At its best").click()
        self.assertEqual([distinct(landings(sectors), axis) for axis in (0, 1)], [4, 8])

        banks = finding(page, "bank-conflict").locator(".warp")
        self.assertEqual([distinct(landings(banks), axis) for axis in (0, 1)], [1, 32])
        banks.locator(".lane").nth(4).locator("text").first.hover(force=True)
        expect(banks.locator(".readout")).to_contain_text("like 31 other lanes. Pass 5 of 32 serves it.")
        banks.get_by_text("At its best").click()
        self.assertEqual([distinct(landings(banks), axis) for axis in (0, 1)], [32, 1])

    def test_every_picture_shows_the_cost_that_was_counted(self):
        for path in self.page, page_of(profile(self.folder / "patterns.lw", "patterns")):
            drawn = self.open(path).evaluate("""async () => {
                const parts = await Promise.all((await loadJson("overview")).kernels.map((_, i) => loadJson("kernel", i)));
                const warps = parts.flatMap((part) => part.shapes[0].counted.accesses.map((access) => access.warp));
                return warps.flatMap((warp) => (warp.cost > warp.ideal ? [warp, packedWarp(warp)] : [warp])).map((warp) => {
                    const landings = warpLayout(warp, warp, 900).landings.filter(Boolean);
                    return [new Set(landings.map(({x, y}) => (warp.passes ? y : x))).size, warp.cost];
                });
            }""")
            self.assertGreater(len({cost for _, cost in drawn}), 3)
            self.assertEqual([pair for pair in drawn if pair[0] != pair[1]], [])

    def test_the_timeline_zooms_and_pans(self):
        page = self.open(self.page)
        whole = time_in_sight(page)
        canvas = page.locator("#timeline canvas")
        canvas.hover()
        picture = canvas.evaluate("(canvas) => canvas.toDataURL()")
        page.mouse.wheel(0, -1000)
        page.wait_for_function("() => document.querySelector('canvas').dataset.from > 0")
        zoomed = time_in_sight(page)
        self.assertLess(zoomed[1] - zoomed[0], (whole[1] - whole[0]) / 2)
        self.assertNotEqual(canvas.evaluate("(canvas) => canvas.toDataURL()"), picture)

        box = canvas.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + 100, box["y"] + 10)
        page.mouse.up()
        self.assertGreater(time_in_sight(page)[0], zoomed[0])
        before = length_in_sight(page)
        page.get_by_label("Zoom in").click()
        self.assertLess(length_in_sight(page), before)
        page.get_by_role("button", name="Whole run").click()
        self.assertAlmostEqual(length_in_sight(page), whole[1] - whole[0], delta=1)

    def test_the_timeline_has_the_spans_of_the_profile(self):
        spans = self.open(self.page).evaluate("""async () => {
            const part = await loadJson("tracks");
            const rows = decodeRows(part, await loadBytes("spans")).filter((row) => isOnDevice(row.track));
            return rows.flatMap((row) => [...row.label].map((label, i) =>
                [part.labels[label].kind, row.end[i] - row.start[i], row.amount?.[i] ?? 0]));
        }""")
        launches = [ns for kind, ns, _ in spans if kind == "launch"]
        self.assertEqual(len(launches), 203)
        total = sum(kernel["time_ns"] * kernel["launches"] for kernel in self.report["kernels"])
        self.assertAlmostEqual(sum(launches), total, delta=1)
        self.assertEqual([size for kind, _, size in spans if kind == "copy"], [4 << 20] * 2)

    def test_the_keyboard_does_it_all(self):
        page = self.open(self.page)
        reached = set()
        for _ in range(page.locator("a, button, summary, select, [tabindex='0']").count()):
            page.keyboard.press("Tab")
            reached.add(page.evaluate("document.activeElement.className + ' ' + document.activeElement.localName"))
        self.assertLessEqual({"toggle button", "drawing div", " canvas", "pane source div", "pane ptx div"}, reached)

        figure = finding(page, "uncoalesced-global").locator(".warp")
        figure.locator(".drawing").press("End")
        expect(figure.locator(".readout")).to_contain_text("Lane 31 writes 4 bytes")

        canvas = page.locator("#timeline canvas")
        canvas.press("n")
        expect(page.locator("#timeline .readout")).to_contain_text("copy to the GPU")
        canvas.press("n")
        expect(page.locator("#timeline .readout")).to_contain_text(re.compile(r"columns.*called at page\.cu:\d+"))
        canvas.press("Enter")
        self.assertAlmostEqual(length_in_sight(page), 2 * self.report["kernels"][0]["time_ns"], delta=500)

        page.locator(".pane.source").press("Home")
        first = int(page.locator(CHOSEN_LINE).get_attribute("data-line"))
        page.keyboard.press("ArrowDown")
        self.assertGreater(int(page.locator(CHOSEN_LINE).get_attribute("data-line")), first)

    def test_each_kernel_has_every_card(self):
        page = self.open(self.page)
        for name in "columns", "tiles", "tally", "step<script>":
            page.locator("#kernels").get_by_role("link", name=name).click()
            expect(page.locator("#kernel h2")).to_have_text(name)
            expect(page.locator("#roofline .curve")).to_have_count(4)
            expect(page.locator("#occupancy .point")).to_have_count(3)
            expect(page.locator("#memory svg")).to_contain_text("DRAM")
            expect(page.locator("#predictions .chosen")).to_contain_text("H100 SXM")
        expect(page.locator("#roofline .point").first).to_be_visible()
        block = page.locator("#kernel .facts dd").nth(3)
        other = {"32": "64", "64": "32"}[block.inner_text()]
        page.get_by_label("Shape").select_option(index=1)
        expect(block).to_have_text(other)

    def test_the_theme_follows_the_system_and_then_the_button(self):
        page = self.open(self.page, color_scheme="dark")
        ground = "() => Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
        self.assertLess(page.evaluate(ground), 50)
        page.click("#theme")
        self.assertGreater(page.evaluate(ground), 200)

    def test_nothing_sticks_out_of_a_narrow_screen(self):
        page = self.open(self.page, width=340)
        finding(page, "bank-conflict").get_by_text("Why this costs time").click()
        self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), 340)

    def test_text_stays_text(self):
        script = source_move("/" + HOSTILE.replace("/", "") + "\u202e.cu")
        script += f"UPDATE device SET name = '{HOSTILE}', sm = 1;"
        script += f"UPDATE kernel SET name = '{HOSTILE}' WHERE name = 'tally'"
        path = edited(self.profile, "hostile.lw", script)
        file = page_of(path)
        self.assertNotIn("<img", file.read_text())
        page = self.open(file)
        expect(page.locator("h1")).to_contain_text(HOSTILE)
        expect(page.locator(".tags")).to_contain_text(HOSTILE)
        expect(page.locator("#ranges")).to_contain_text("</script><b>range</b>")
        finding(page, "uncoalesced-global").locator(".where .place").click()
        expect(page.locator(CHOSEN_LINE)).to_contain_text('</script><img src=x onerror="window.owned=1"><!--<script>')
        expect(page.locator(".source .file")).to_contain_text("onerror=window.owned=1><!--\\u202e.cu")
        self.assertEqual(page.evaluate("[window.owned, document.images.length]"), [None, 0])

    def test_profiles_that_lack_something_still_open(self):
        cases = {
            "the profile lacks its text": edited(self.profile, "textless.lw", "UPDATE source SET text = NULL"),
            "Source and PTX": shutil.copy(SOURCE / "tests/profile/version1.lw", self.folder / "old.lw"),
            "launched no kernel": edited(self.profile, "empty.lw", "DELETE FROM launch; DELETE FROM event"),
            "timed and not counted": edited(
                self.profile, "timed.lw", "UPDATE launch SET count_set = NULL, method = NULL"
            ),
        }
        for words, path in cases.items():
            with self.subTest(words):
                expect(self.open(page_of(path)).locator("main")).to_contain_text(words)

    def test_a_filter_keeps_its_kernels_and_the_whole_timeline(self):
        path = self.folder / "filtered.html"
        lanewise("report", self.profile, "--kernel", "tiles", "-o", path)
        page = self.open(path)
        expect(page.locator("#kernels tbody a")).to_have_text(["tiles"])
        for key in "nn":
            page.locator("#timeline canvas").press(key)
        expect(page.locator("#timeline .readout")).to_contain_text("columns")

    def test_several_runs_are_plotted_as_a_sweep(self):
        paths = [
            edited(self.profile, f"n{n}.lw", f"UPDATE argument SET text = '{n}' WHERE position = 1")
            for n in (512, 8, 64)
        ]
        page = self.open(page_of(*paths))
        expect(page.locator("#sweep tbody td:first-child")).to_have_text(["8", "64", "512"])
        expect(page.locator("#sweep .point")).to_have_count(3 * (4 + 1))
        page.locator("#sweep").get_by_role("group").get_by_text("Occupancy").click()
        expect(page.locator("#sweep .point")).to_have_count(3 * 4)

    def test_a_fault_of_a_page_is_noticed(self):
        faulty = self.folder / "faulty.html"
        faulty.write_text("<body data-ready>text<img src=missing.png><script>console.error('logged'); thrown</script>")
        self.open(faulty)
        noticed, self.faults[:] = " ".join(self.faults), []
        for words in "missing.png", "logged", "thrown":
            self.assertIn(words, noticed)


if __name__ == "__main__":
    unittest.main()
