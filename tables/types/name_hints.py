"""What a column's name suggests. A name may raise a suspicion, and never lifts one."""

import re

from fanfold.tables.names import ROW_NAMES, words_of

_SUBJECT = (
    "patient|pat|pt|subject|subj|sub|usubj|participant|person|individual|donor|volunteer|"
    "respondent|animal|mouse|rat|case|record|sample|specimen|paciente|patienten|proband"
)
_SUFFIX = "id|identifier|no|nr|num|number|code|key|name|barcode|ref|uid|label|hash|pseudonym"
_SUBJECT_ALONE = re.compile(
    "patient|subject|subj|participant|person|individual|donor|volunteer|respondent|animal|mouse|"
    "sample|specimen|case|paciente|proband|name|fullname|surname|lastname"
)
_SUBJECT_CODED = re.compile(
    rf"({_SUBJECT}|family|household|twin|pair|mother)({_SUFFIX})|(id|nr|no)({_SUBJECT})|"
    r"id|rid|pid|eid|iid|uid|mrn|seqn|(medicalrecord|nhs|hospital|chart)(no|number)"
)
_BATCH = re.compile(
    "(site|centre|center|hospital|institution|clinic|lab|laboratory|batch|plate|run|lane|chip|"
    "slide|flowcell|scanner|platform|instrument|cohort|study|dataset)(id|no|code|name)?|inst"
)
_OTHER_CODE = re.compile(
    r"index|idx|level0|row|row(no|num|number|id)|unnamed0\d*|(uu|gu)id|ssn|record|serial"
)
_CODE_WORDS = re.compile("id|identifier|mrn|barcode|accession|zip|zipcode|postcode|phone")
DATE_WORDS = {"date", "dob", "datetime", "timestamp", "birthdate", "datum"}
OCCASION = re.compile(
    "visit|day|time|when|seen|born|birth|death|admi[st]|discharge|enrol|start|(^|_)(on|at|dt|end)$",
    re.IGNORECASE,
)
NOTE_WORDS = {"note", "notes", "comment", "comments", "remark", "remarks"}


def names_subjects(name: str) -> bool:
    """`patient`, `Subject ID`, `PTID`."""
    return codes_subjects(name) or bool(_SUBJECT_ALONE.fullmatch("".join(words_of(name))))


def codes_subjects(name: str) -> bool:
    """`patient_id` and `anon_subject_no`, but not `patient`, which may be yes or no."""
    words = words_of(name)
    whole = _SUBJECT_CODED.fullmatch("".join(words))
    return bool(whole or (len(words) > 2 and _SUBJECT_CODED.fullmatch("".join(words[-2:]))))


def names_batches(name: str) -> bool:
    return any(map(_BATCH.fullmatch, words_of(name)))


def may_name_serials(name: str) -> bool:
    """`lab_no` is a serial number, but `cell_number` is not: the values must decide."""
    return bool(re.fullmatch(_SUFFIX, "".join(words_of(name)[-1:])))


def names_codes(name: str) -> bool:
    words = words_of(name)
    coded = _CODE_WORDS.fullmatch("".join(words[-1:])) or (
        words[:1] == ("id",) and not words[-1].isdigit()
    )
    return bool(
        coded or name == ROW_NAMES or _OTHER_CODE.fullmatch("".join(words)) or names_subjects(name)
    )
