"""Print the ISSUE_DETAILS for an issue file: python -m utils.encode_issue issue.json"""

import argparse
import base64
import sys

from caretaker.domain.errors import CaretakerError, InputError
from caretaker.domain.text.encoding import encode
from caretaker.issues.sources import read_file


def issue_details(source: str, repository: str, number: int) -> str:
    rows = read_file(source, repository)
    if len(rows) != 1 or (issue := rows[0].issue) is None:
        raise InputError((rows and rows[0].error) or f"{source} must hold exactly one issue.")
    payload = {
        "issue_number": issue.ref.number or number,
        "repository": issue.ref.repository,
        "title": issue.title,
        "body": issue.body,
        "comment": issue.replies[-1].body if issue.replies else "",
    }
    return base64.b64encode(encode(payload)).decode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a file in any form that `caretaker triage` reads, or -")
    parser.add_argument("--repository", default="local/repo", help="if the file names none")
    parser.add_argument("--number", type=int, default=1, help="if the file gives none")
    try:
        print(issue_details(**vars(parser.parse_args())))
    except CaretakerError as error:
        sys.exit(f"error: {error}")
