"""Writes sites.csv: a SYNTHETIC study of blood pressure at five sites. No row is a real person.

Run: python examples/sites.py > examples/sites.csv
"""

import csv
import random
import sys

# Patients, their mean age, the share of women, and the doses in use. One clinic has a single dose.
SITES = {
    "north": (320, 54, 0.50, (0, 10, 20, 40)),
    "south": (180, 63, 0.45, (0, 10, 20)),
    "east": (120, 47, 0.65, (0, 20, 40)),
    "west": (60, 71, 0.40, (0, 10)),
    "island": (20, 58, 0.55, (10,)),
}
SMOKING = {"current": 5, "former": 2, "never": 0}


def rows():
    # Only random() is the same in every release of Python, so everything is drawn from it.
    uniform = random.Random(1).random

    def normal():
        return sum(uniform() for _ in range(12)) - 6

    def pick(options):
        return options[int(uniform() * len(options))]

    yield "site", "age", "sex", "smoking", "bmi", "dose", "pressure"
    for site, (patients, mean_age, women, doses) in SITES.items():
        for _ in range(patients):
            age, bmi = round(mean_age + 9 * normal()), round(27 + 4 * normal(), 1)
            sex = "female" if uniform() < women else "male"
            smoking, dose = pick(["current", "former", "never", "never"]), pick(doses)
            mean = 90 + 0.5 * age + 3 * (sex == "male") + SMOKING[smoking] + 0.6 * bmi - 0.3 * dose
            recorded = bmi if uniform() > 0.03 else ""
            yield site, age, sex, smoking, recorded, dose, round(mean + 12 * normal())


if __name__ == "__main__":
    print("# SYNTHETIC: made by sites.py. No row is a real person.")
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows())
