"""What `make demo` prints at its end: some of the demo's captions beside a reference, and its scores."""

import json
from pathlib import Path

from lstm_ls.data.read import read_captions

RESULTS = Path("results/demo")
DATA = Path("data/demo")


def main() -> None:
    metrics = json.loads((RESULTS / "metrics.json").read_bytes())
    references = read_captions(DATA / "captions.csv").groupby("clip")["caption"].first()
    print()
    for result in json.loads((RESULTS / "predictions.json").read_bytes())[:6]:
        print(f"{DATA}/videos/{result['image_id']}.mp4")
        print(f"  model:     {result['caption']}\n  reference: {references[result['image_id']]}")
    print(f"\nScores on the synthetic demo's {metrics['clips']} {metrics['split']} clips:")
    print("  " + "  ".join(f"{name} {value:.1f}" for name, value in metrics["scores"].items()))
    print(f"\nThe report: {(RESULTS / 'report.html').resolve()}")


if __name__ == "__main__":
    main()
