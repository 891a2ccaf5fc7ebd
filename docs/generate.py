"""Write the generated parts of the manual: results.md, reference.md and the README's table.

python docs/generate.py                  writes them
python docs/generate.py --show FILE      prints the section that one file of docs/data makes
"""

import argparse
from pathlib import Path

import results_page

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--show", type=Path)
    print(results_page.section(results_page.read_area(parser.parse_args().show)))
