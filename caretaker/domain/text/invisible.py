"""Drop the characters that a model reads and a person cannot see."""

from caretaker.domain.text.escapes import without_controls

_INVISIBLE = r"""(?V1x)
  (?=[\p{Default_Ignorable_Code_Point}\p{Format}]) (?:
    (?P<needed>
        \p{Prepended_Concatenation_Mark}
      | (?<=[\p{Emoji}--\p{ASCII}]) [\ufe0e\ufe0f] | (?<=\p{Emoji}) \ufe0f (?=\u20e3)
      | (?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?) \u200d (?=\p{Extended_Pictographic})
      | (?<=\U0001f3f4) \U000e0067\U000e0062 [\U000e0061-\U000e007a]{3} \U000e007f  # the flags of Britain's nations
      | (?<=[\p{Joining_Type=D}\p{Joining_Type=R}]\p{Mn}? | \p{ccc=Virama}) [\u200c\u200d]
      | (?<=\p{Letter}) [\u200c\u200d] (?=\p{ccc=Virama})
    ) | .
  )"""


def printable(text: str) -> str:
    """The text without them, and without control characters."""
    return visible(without_controls(text))


def visible(text: str) -> str:
    """The text without them. A joiner or a selector stays where an emoji or a joined script needs it."""
    if text.isascii():
        return text
    import regex  # slow to load, but `re` knows no Unicode properties

    return regex.sub(_INVISIBLE, lambda match: match["needed"] or "", text)
