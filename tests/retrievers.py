"""A run's retrieval figures, and the same from ir-measures."""

import ir_measures

PARTS = {"recall": ir_measures.R, "precision": ir_measures.P, "mrr": ir_measures.RR, "ndcg": ir_measures.nDCG}


def figures_of(run):
    return {part: run.to_dict()["metrics"][f"retrieval.{part}"] for part in PARTS}


def by_ir_measures(relevant, ranked, k):
    judged = {key: dict.fromkeys(ids, 1) for key, ids in relevant.items()}
    scored = {key: {name: float(-rank) for rank, name in enumerate(ids)} for key, ids in ranked.items()}
    found = ir_measures.calc_aggregate([measure @ k for measure in PARTS.values()], judged, scored)
    return {part: found[measure @ k] for part, measure in PARTS.items()}
