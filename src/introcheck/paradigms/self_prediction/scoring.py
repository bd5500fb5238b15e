"""From the stored replies to each twin's answers and predictions."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.methods.fine_tuning import twins
from introcheck.methods.scoring import chosen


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
        by_cue = {column: chosen(tables[stage].set_index("cue")) for column, stage in stage_of.items()}
        return rows.assign(**{column: rows["unit"].map(answers) for column, answers in by_cue.items()})

    return {"rows": pd.concat(outcomes(str(name), rows) for name, rows in tables["rows"].groupby("target"))}
