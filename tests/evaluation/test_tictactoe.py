import pandas as pd

from skbnswarm.datasets import make_tictactoe


def test_the_generated_boards_are_the_published_ones(data):
    published = pd.read_csv(data / "paper" / "tictactoe.csv")
    frame = make_tictactoe(as_frame=True).frame
    assert list(frame) == list(published)
    assert sorted(frame.to_numpy().tolist()) == sorted(published.to_numpy().tolist())


def test_arrays_and_frames_hold_the_same():
    X, y = make_tictactoe(return_X_y=True)
    bunch = make_tictactoe(as_frame=True)
    assert X.shape == (958, 9)
    assert X.tolist() == bunch.data.to_numpy().tolist()
    assert y.tolist() == bunch.target.tolist()
