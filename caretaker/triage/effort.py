"""Estimate effort without a model."""

from caretaker.domain.result import Estimate
from caretaker.repo.leads import Leads


def estimate_effort(title: str, body: str, leads: Leads) -> Estimate:
    if leads.supported > 1:
        return Estimate(effort_estimate="MEDIUM", effort_reasoning="The report points to several files.")
    return Estimate(effort_estimate="SMALL", effort_reasoning="The report points to one file.")
