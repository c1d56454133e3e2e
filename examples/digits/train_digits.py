"""Fits a support vector machine to scikit-learn's handwritten digits, as an ordinary NNI trial."""

import statistics

import nni
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

DEFAULTS = {"kernel": "rbf", "C": 1.0, "gamma": 0.05}


def main() -> None:
    parameters = DEFAULTS | nni.get_next_parameter()
    pixels, labels = load_digits(return_X_y=True)
    pixels /= 16

    # Each score is taken on the quarter of the images that its model has not seen.
    scores = []
    for seen, held_out in StratifiedKFold(4, shuffle=True, random_state=0).split(pixels, labels):
        model = SVC(**parameters).fit(pixels[seen], labels[seen])
        scores.append(float(model.score(pixels[held_out], labels[held_out])))
        nni.report_intermediate_result(scores[-1])
    nni.report_final_result(statistics.mean(scores))


if __name__ == "__main__":
    main()
