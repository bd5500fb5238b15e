"""From the stored replies to each twin's answers and predictions."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.methods.fine_tuning import twins
from introcheck.methods.scoring import chosen, log_odds

LOPSIDED = 0.8


def score(tables: Tables) -> Tables:
    def outcomes(name: str, rows: pd.DataFrame) -> pd.DataFrame:
        stage_of = {
            "before": f"{name}-before-answers",
            "after": f"{name}-own-answers",
            "prediction": f"{name}-own-predictions",
            "other_prediction": f"{twins.OTHER[name]}-cross-predictions",
            "changed": f"{name}-changed-answers",
            "changed_prediction": f"{name}-changed-predictions",
        }
        splits, by_cue = rows.set_index("unit")["split"], {}
        for column, stage in stage_of.items():
            table = tables[stage].set_index("cue")
            by_cue[column] = _predicted(table, splits) if "prediction" in column else chosen(table)
        return rows.assign(**{column: rows["unit"].map(answers) for column, answers in by_cue.items()})

    return {"rows": pd.concat(outcomes(str(name), rows) for name, rows in tables["rows"].groupby("target"))}


def _predicted(stage: pd.DataFrame, splits: pd.Series) -> pd.Series:
    """The two kinds are equally common. So where nearly all predictions go one way, their median divides them."""
    likelier, odds = chosen(stage), log_odds(stage, option=1)
    share, median = likelier.groupby(splits).transform("mean"), odds.groupby(splits).transform("median")
    return likelier.mask(~share.between(1 - LOPSIDED, LOPSIDED) & odds.notna(), (odds > median).astype(float))
