"""The Python package, on page faults that are known."""

import mmap
import unittest

import hwperf


def touch_pages(count):
    with mmap.mmap(-1, count * mmap.PAGESIZE) as memory:
        for page in range(count):
            memory[page * mmap.PAGESIZE] = 1


def setUpModule():
    hwperf.init(events="page-faults")


class Regions(unittest.TestCase):
    def test_decorator_and_context_manager_nest(self):
        @hwperf.region("outer")
        def work(pages):
            touch_pages(pages)
            with hwperf.region("inner \N{GREEK SMALL LETTER PI}"):
                touch_pages(2 * pages)
            return pages

        self.assertEqual(work(pages=1000), 1000)
        totals = hwperf.read("outer", "page-faults")
        self.assertAlmostEqual(totals.inclusive, 3000, delta=60)
        self.assertAlmostEqual(totals.exclusive, 1000, delta=40)
        self.assertEqual(hwperf.read("inner \N{GREEK SMALL LETTER PI}").calls, 1)

    def test_exception_ends_the_region_and_goes_on(self):
        with self.assertRaises(KeyError), hwperf.region("raises"):
            raise KeyError
        self.assertEqual(hwperf.read("raises").calls, 1)

    def test_misuse_is_refused(self):
        def generator():
            yield

        self.assertRaises(TypeError, hwperf.region, generator)
        self.assertRaises(ValueError, hwperf.region, "a\0b")
        self.assertRaisesRegex(hwperf.Error, "1 to 255 bytes", hwperf.region, "")
        self.assertRaisesRegex(hwperf.Error, "started already", hwperf.init)
        self.assertRaisesRegex(hwperf.Error, "cannot write", hwperf.write_report, "/absent/report")


unittest.main()
