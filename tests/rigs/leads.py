"""What the tests of the file search share."""

from tests.rigs import repos


def commit(root, subject, files):
    repos.commit(root, files, subject)


def paths(leads):
    return [lead.path for lead in leads]
