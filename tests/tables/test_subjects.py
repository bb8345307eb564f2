import numpy as np
import pandas as pd
import pytest
from input_tables import clean_table, names, notes

from fanfold.errors import InputError

SUBJECT = np.repeat(np.arange(60), 3)


def visits(seed=0, alike=3.0, fixed_outcome=True):
    """Sixty people, seen three times. `alike` is the spread between people, to 1 within."""
    generator = np.random.default_rng(seed)
    values = alike * generator.normal(size=(60, 8))[SUBJECT] + generator.normal(size=(180, 8))
    outcome = generator.integers(2, size=180)
    table = pd.DataFrame(values).add_prefix("x")
    return table.assign(diagnosis=outcome[SUBJECT] if fixed_outcome else outcome)


def test_a_repeated_id_groups_its_rows(read):
    assert read(visits().assign(id=SUBJECT)).groups.tolist() == SUBJECT.tolist()


def test_ids_and_groups_link_rows_together(read):
    study = read(visits().assign(id=np.arange(180) // 2, patient=SUBJECT), group="patient")
    assert study.groups.tolist() == (SUBJECT // 2).tolist()


def test_rows_without_a_group_stand_alone(read):
    study = read(visits().assign(p=np.where(SUBJECT == 0, np.nan, SUBJECT)), id=None, group="p")
    assert study.groups[:6].tolist() == [0, 1, 2, 3, 3, 3]


@pytest.mark.parametrize("name", ["patient", "Subject ID", "PTID", "RID", "id", "anon_donor_no"])
@pytest.mark.parametrize("values", [SUBJECT, [f"P{n}" for n in SUBJECT]], ids=["numbers", "text"])
def test_a_column_named_for_subjects_stops_the_campaign(name, values, read):
    table = visits(alike=0, fixed_outcome=False).assign(**{name: values})
    with pytest.raises(InputError, match=f'(?s)row 2, column "{name}".*group = "{name}".*= false'):
        read(table, id=None)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", [int, "K{}".format], ids=["numbers", "text"])
@pytest.mark.parametrize(
    "sign", [{"alike": 0}, {"fixed_outcome": False}], ids=["outcome", "features"]
)
def test_under_any_name_alike_rows_give_subjects_away(seed, form, sign, read):
    table = visits(seed, **sign).assign(v7=[form(100 + n) for n in SUBJECT])
    with pytest.raises(InputError, match='group = "v7"'):
        read(table.sample(frac=1, random_state=seed), id=None)


def test_dropping_the_column_or_naming_a_unique_id_is_no_way_out(read):
    with pytest.raises(InputError, match="repeated subjects"):
        read(visits().assign(id=range(180), patient=SUBJECT), drop=["patient"])


def test_both_remedies_work(read):
    table = visits().assign(patient=SUBJECT)
    grouped, declined = read(table, id=None, group="patient"), read(table, id=None, group=False)
    assert grouped.groups.max() == 59
    assert declined.groups.max() == 179
    assert names(grouped) == names(declined) == [f"x{n}" for n in range(8)]


@pytest.mark.parametrize("seed", range(10))
def test_ordinary_columns_do_not_stop_it(seed, read):
    generator = np.random.default_rng(seed)
    site, size = generator.integers(25, size=300), generator.normal(size=300)
    shifts = 3 * generator.normal(size=(25, 6))[site]
    table = pd.DataFrame(shifts + generator.normal(size=(300, 6))).add_prefix("batch effect ")
    table[list("abcdef")] = size[:, None] + 0.1 * generator.normal(size=(300, 6))
    table[[f"reads{n}" for n in range(60)]] = generator.poisson(150, size=(300, 60))
    table = table.assign(
        diagnosis=size > 0.3,
        site=[f"S{n}" for n in site],
        site_id=site,
        stage=generator.choice(["I", "II", "III", "IV"], 300),
        sample=generator.choice(["blood", "urine", "saliva", "hair", "skin"], 300),
        mutation=[f"R{n}H" for n in generator.integers(40, size=300)],
        height=(170 + 9 * size).round(),
        tall=size > 1,
        inches=lambda table: table["height"] / 2.54,
        log_height=lambda table: np.log(table["height"]),
    )
    columns = table.columns if seed % 2 else table.columns.drop(table.filter(like="reads"))
    assert read(table[columns].sort_values("diagnosis"), id=None).groups.max() == 299


def test_identical_rows_stay_on_one_side(read):
    table = clean_table()
    study = read(pd.concat([table, table[:5].assign(id=list("abcde"))]))
    assert study.groups.tolist() == [*range(40), *range(5)]
    assert "Identical in every feature" in notes(study)


def test_rows_that_agree_by_chance_are_not_grouped(read):
    answers = np.random.default_rng(0).integers(2, size=(400, 6))
    assert read(answers, id=None, outcome="x0").groups.max() == 399


@pytest.mark.parametrize("seed", range(3))
def test_counts_that_repeat_where_they_are_small_do_not_stop_it(seed, read):
    generator = np.random.default_rng(seed)
    ill, depth = generator.integers(2, size=200), generator.lognormal(size=(200, 1))
    abundances = depth * generator.lognormal(2, 1.5, 40)
    markers = np.where(ill[:, None] == np.arange(40) % 2, 200, 0.3)
    for means in (abundances, markers):
        counts = pd.DataFrame(generator.poisson(means * generator.gamma(3, 1 / 3, means.shape)))
        assert read(counts.add_prefix("g").assign(diagnosis=ill), id=None).rows == 200


@pytest.mark.parametrize("commonest", [0, 50])
def test_one_common_value_is_no_subject(commonest, read):
    generator = np.random.default_rng(0)
    smokes = np.arange(180) < 45
    table = visits(alike=0, fixed_outcome=False)[["x0", "diagnosis"]].assign(
        cigarettes=np.where(smokes, 1 + np.arange(180), commonest),
        **{name: smokes * generator.lognormal(size=180) for name in ("tar", "cotinine", "packs")},
    )
    assert read(table, id=None).rows == 180


@pytest.mark.parametrize("name", ["clinic_no", "lab_id", "site", "visit_date", "age", "notes"])
@pytest.mark.parametrize("form", [int, "K{}".format], ids=["numbers", "text"])
def test_no_name_exempts_a_column_of_subjects(name, form, read):
    numbers = np.random.default_rng(0).choice(np.arange(2000, 9000), 60, replace=False)
    with pytest.raises(InputError, match=f'group = "{name}"'):
        read(visits(alike=1).assign(**{name: list(map(form, numbers[SUBJECT]))}), id=None)


def at_sites(form, fixed_outcome=False):
    """Ten rows at each of twenty sites, which differ in their features."""
    generator, site = np.random.default_rng(0), np.arange(200) // 10
    values = 3 * generator.normal(size=(20, 8))[site] + generator.normal(size=(200, 8))
    outcome = site % 2 if fixed_outcome else generator.integers(2, size=200)
    ids = [form.format(101 + row // 10, 1 + row % 10) for row in range(200)]
    return pd.DataFrame(values).add_prefix("x").assign(id=ids, diagnosis=outcome)


def test_patients_numbered_within_their_site_are_not_one_subject(read):
    study = read(at_sites("{}-{:03d}"))
    assert study.groups.max() == 199
    assert study.cautions[0].columns == ("id",)


@pytest.mark.parametrize("table", [at_sites("P{}_{}"), at_sites("{}-{:03d}", fixed_outcome=True)])
def test_a_start_of_the_ids_that_could_be_a_site_or_a_subject_is_asked_about(table, read):
    with pytest.raises(InputError, match=r"(?s)group = true.*group = false"):
        read(table)
    assert [read(table, group=answer).groups.max() for answer in (True, False)] == [19, 199]


@pytest.mark.parametrize("name", ["SITEID", "pTNM"])
def test_sites_and_stages_may_settle_other_columns(name, read):
    code = np.arange(180) % 20
    table = visits(alike=0, fixed_outcome=False).assign(
        **{name: [f"T{n}" for n in code]}, first=code % 4, second=code % 3
    )
    assert read(table, id=None).groups.max() == 179


def test_a_subject_whose_leading_zeros_a_spreadsheet_lost_stays_one(read):
    table = clean_table()
    first = table[:20].assign(patient=[f"{number:03d}" for number in range(20)])
    study = read([first, table[20:].assign(patient=range(20))], group="patient")
    assert study.groups.tolist() == [*range(20)] * 2


def with_ids(table, form):
    return table.assign(id=[form(subject, row % 3) for row, subject in enumerate(SUBJECT)])


@pytest.mark.parametrize(
    "form",
    [
        "P{:02d}_V{}".format,
        "P{}V{}".format,
        "{} week {}".format,
        "sub-{:03d}_ses-{}".format,
        "T{1}.{0}".format,
        lambda subject, visit: f"P{subject}_slice{3 * subject + visit}",
        "P{}–rep{}.CEL".format,
        "STUDY_V{1}_P{0}".format,
        "/data/trial/raw/2021/run1/fastq/P{}_V{}_plasma".format,
        lambda subject, visit: f"GSM{3 * subject + visit}_P{subject}_V{visit}",
        lambda subject, visit: f"{subject // 6}-{subject % 6:0{1 + visit}d}-V{visit}",
        lambda subject, visit: f"S{subject}" + ("", "-6mo", "-FollowUp")[visit],
    ],
)
def test_ids_that_name_a_visit_group_their_subjects(form, read):
    study = read(with_ids(visits(alike=0, fixed_outcome=False), form))
    assert study.groups.tolist() == SUBJECT.tolist()
    assert notes(study).count("180 rows in 60 groups") == 1


@pytest.mark.parametrize(
    "sign", [{"alike": 0}, {"fixed_outcome": False}], ids=["outcome", "features"]
)
@pytest.mark.parametrize("named", ["id", None])
@pytest.mark.parametrize(
    "form",
    [
        "P{}_{}".format,
        "K{}.{}".format,
        lambda subject, visit: f"{subject}{'abc'[visit]}",
        lambda subject, visit: f"TCGA-A{subject % 4}-K{subject:03d}-0{visit}A-11R",
    ],
)
def test_alike_rows_whose_ids_share_a_part_are_grouped(form, named, sign, read):
    assert read(with_ids(visits(**sign), form), id=named).groups.tolist() == SUBJECT.tolist()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "form",
    [
        "{:02d}-{:03d}".format,
        "site{1}-{0:03d}".format,
        lambda subject, visit: f"A{subject}{('LRT', 'LKQ')[int(subject > 9)][visit]}",
        lambda subject, visit: f"KO{subject % 6}_M{subject // 6 * 3 + visit}",
        lambda subject, visit: f"P{3 * subject + visit}_site{subject % 9}_V{visit}",
        lambda subject, visit: f"B{subject}{visit}" + "-1" * int(subject < 2),
        lambda subject, visit: f"plate{subject // 3}_{'DMT'[visit]}{subject % 3}{subject}",
        lambda subject, visit: f"{(3 * subject + visit) * 2654435761 % 2**32:x}",
    ],
)
def test_unrelated_rows_whose_ids_share_a_part_stay_apart(form, seed, read):
    table = with_ids(visits(seed, alike=0, fixed_outcome=False), form)
    assert read(table).groups.max() == 179


@pytest.mark.parametrize("are_classes", [True, False], ids=["classes", "tissues"])
def test_ids_that_start_with_their_class_or_tissue_stay_apart(are_classes, read):
    kind = np.arange(180) % 15
    table = visits(alike=0, fixed_outcome=False)
    table[["x0", "x1", "x2", "x3"]] += 9 * np.random.default_rng(0).normal(size=(15, 4))[kind]
    labels = [f"type{n}" if are_classes else f"tissue{chr(97 + n)}" for n in kind]
    table = table.assign(id=[f"{label}_{row}" for row, label in enumerate(labels)])
    assert read(table.assign(diagnosis=labels) if are_classes else table).groups.max() == 179


def test_a_single_second_visit_joins_its_subject(read):
    ids = [None, "-", *(f"P{row}" for row in range(2, 39)), "P7_V2"]
    assert read(clean_table().assign(id=ids)).groups.tolist() == [*range(39), 7]


def test_grouping_by_a_part_of_the_id_can_be_declined(read):
    assert read(with_ids(visits(), "P{}_V{}".format), group=False).groups.max() == 179


@pytest.mark.parametrize("form", ["P{}_V{}".format, "P{}_{}".format])
def test_controls_numbered_after_a_word_stay_apart_beside_patients_visits(form, read):
    table = with_ids(visits(), form)
    table.loc[120:, "id"] = [f"HC_{row}" for row in range(60)]
    assert read(table).groups.tolist() == [*SUBJECT[:120], *range(40, 100)]


@pytest.mark.parametrize("form", ["S{0}_{1}_{2}", "{1}_S{0}_{2}"])
def test_a_sites_cases_are_no_subject(form, read):
    table = visits(alike=0).assign(diagnosis=np.arange(180) // 90)
    ids = [form.format(row % 6, ("ctl", "case")[row // 90], row // 6) for row in range(180)]
    assert read(table.assign(id=ids)).groups.max() == 179


def test_alike_replicates_of_a_few_subjects_are_grouped(read):
    generator, subject = np.random.default_rng(0), np.arange(50) // 5
    values = 3 * generator.normal(size=(10, 8))[subject] + generator.normal(size=(50, 8))
    ids = [f"P{row // 5}_rep{row % 5}" for row in range(50)]
    table = pd.DataFrame(values).add_prefix("x").assign(id=ids, diagnosis=subject % 2)
    assert read(table).groups.tolist() == subject.tolist()


def test_a_class_that_the_grouping_leaves_too_small_is_told_the_cause(read):
    table = with_ids(visits(), "P{}_V{}".format).assign(diagnosis=SUBJECT < 2)
    with pytest.raises(InputError, match=r'(?s)in 2 groups.*"P0_V0" and "P0_V1".*group = false'):
        read(table)


@pytest.mark.parametrize("seed", range(20))
def test_whatever_the_ids_the_groups_do_not_depend_on_the_order_of_the_rows(seed, read):
    generator = np.random.default_rng(seed)
    pieces = generator.choice(["P", "_", "-", "V", "1", "02", "é", "pre", " ", "L", "7"], 6)
    ids = ["".join(generator.choice(pieces, generator.integers(6))) or None for _ in SUBJECT]
    table = visits(seed, alike=0, fixed_outcome=False).assign(id=ids)
    table["id"] += generator.choice(["", "_V1", "_V2"], 180)
    forward, backward = (read(rows).groups for rows in (table, table[::-1]))
    assert pd.factorize(backward[::-1])[0].tolist() == forward.tolist()
