"""A made-up shop's sums. Money is in cents."""

import csv

FREE_SHIPPING_FROM = 5000


def load(path):
    with path.open(newline="") as file:
        orders = [(row["status"], int(row["cents"])) for row in csv.DictReader(file)]
    if any(cents < 0 for _, cents in orders):
        raise ValueError("an order has a negative amount")
    return orders


def revenue(orders):
    return sum(cents for status, cents in orders if status == "paid")


def shipping(cents):
    return 0 if cents >= FREE_SHIPPING_FROM else 499


def pages(orders, size):
    return (len(orders) + size - 1) // size
