"""The page of a large run. How fast it opens is for bench/html to say."""

import unittest

from harness import PageTest, large_profile, page_of, time_in_sight
from playwright.sync_api import expect


class LargeTest(PageTest):
    def test_500_kernels_and_a_million_launches_fit_in_20_mb(self):
        path = page_of(large_profile(self.folder, 500, 1_000_000))
        self.assertLess(path.stat().st_size, 20e6)
        page = self.open(path, "#kernel=499")
        expect(page.locator("#summary")).to_contain_text("1,000,000 launches of 500 kernels")
        expect(page.locator(".ptx")).to_contain_text("ld.global.f32")

        # No span is lost, and no launch is merged with another.
        counts = page.evaluate("""async () => {
            const rows = decodeRows(await loadJson("tracks"), await loadBytes("spans"));
            const [device, host] = [true, false].map((side) => rows.filter((row) => isOnDevice(row.track) === side));
            return [d3.sum(device, (row) => row.count), d3.sum(host, (row) => row.count + d3.sum(row.merged ?? []))];
        }""")
        self.assertEqual(counts, [1_000_000] * 2)

        for key in "n", "Enter":
            page.locator("#timeline canvas").press(key)
        start, end = time_in_sight(page)
        self.assertLess(end - start, 100_000)


if __name__ == "__main__":
    unittest.main()
