import unittest
from pathlib import Path

import orders


class Orders(unittest.TestCase):
    def setUp(self):
        self.orders = orders.load(Path("orders.csv"))

    def test_revenue_counts_only_paid_orders(self):
        assert orders.revenue(self.orders) == 6200

    def test_shipping_is_free_from_fifty_dollars(self):
        assert [orders.shipping(cents) for cents in (4999, 5000)] == [499, 0]

    def test_a_part_filled_page_counts(self):
        assert orders.pages(self.orders, 2) == 2
