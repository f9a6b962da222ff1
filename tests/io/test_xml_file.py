import gzip

import pytest

from jaqldask import run
from tests.io.text_files import check, check_fails, saved

FEED = """<?xml version="1.0"?>
<feed xmlns="urn:feed" xmlns:m="urn:more">
  <title>News</title>
  <list>
    <item m:id="1"><tag>a</tag><tag>b &amp; <![CDATA[<c>]]></tag><note/></item>
    <item id="2">te<!-- cut -->xt<m:tag>d</m:tag></item>
  </list>
</feed>"""
ITEMS = [
    {"@id": "1", "tag": ["a", "b & <c>"], "note": None},
    {"@id": "2", "text()": "text", "tag": "d"},
]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("element", "expected"),
    [
        (None, ["News", {"item": ITEMS}]),
        ("item", ITEMS),
        ("list/item", ITEMS),
        ("/feed/*/item", ITEMS),
        ("/item", []),
        ("/*", [{"title": "News", "list": {"item": ITEMS}}]),
    ],
)
def test_choosing_elements(element, expected):
    saved(FEED)
    check("read(xml('f', {element}))", expected, element=element)


def test_named_children_are_always_arrays():
    saved(FEED)
    check("read(xml('f', {element: 'item', arrays: ['tag']}))[1].tag", ["d"])


def test_a_path_holds_only_names():
    saved(FEED)
    check_fails("read(xml('f', {element: 'item[1]'}))", "path of names")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1", "cp1252"])
def test_the_declared_encoding_is_used(encoding):
    saved(f'<?xml version="1.0" encoding="{encoding}"?><a><b>é</b></a>'.encode(encoding))
    check("read(xml('f'))", ["é"])


def test_the_option_encoding_overrules_the_declaration():
    saved('<?xml version="1.0" encoding="shift_jis"?><a><b>語</b></a>'.encode("shift_jis"))
    check_fails("read(xml('f'))", "encoding")
    check("read(xml('f', {encoding: 'shift_jis'}))", ["語"])


def test_only_entities_of_the_file_itself_are_expanded():
    other = saved("from another file", "other.txt")
    saved('<!DOCTYPE a [<!ENTITY e "inside">]><a><b>&e;</b></a>')
    check("read(xml('f'))", ["inside"])
    saved(f'<!DOCTYPE a [<!ENTITY e SYSTEM "{other}">]><a><b>&e;</b></a>')
    check_fails("read(xml('f'))", "never loaded")


@pytest.mark.parametrize("end", ["", "</c>", "<b>&</b></a>", "<b>" * 1000])
def test_damage_names_its_line(end):
    saved("<a>\n<b>1</b>\n" + end)
    check_fails("read(xml('f', {onError: 'skip'})) -> count()", "f, line 3")


def test_a_long_file_comes_in_batches():
    text = "<a>\n" + "".join(f'<b n="{n}"/>\n' for n in range(30_000))
    saved(gzip.compress(text.encode()), "f.xml.gz")
    # The damage at the end is never reached.
    check("read(xml('f.xml.gz')) -> top 1", [{"@n": "0"}], [1])
    query = "read(xml('f.xml.gz')) -> transform 1 / (long($.'@n') - 25000)"
    check_fails(query, "division by zero", "line 25002", sizes=[1])


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-16", "element": "item", "root": "all"}])
def test_what_is_written_is_read_back(options):
    rows = [*ITEMS, {"@a": '"<\n\t', "b": {"c": "]]>\r\né"}}, "text", None]
    run("rows -> write(xml('o.xml', options))", rows=rows, options=options)
    check("read(xml('o.xml'))", rows)


@pytest.mark.parametrize("row", [{"a b": 1}, {"a><b/": 1}, {"@xmlns": 1}, [1], {"a": "\0"}])
def test_what_xml_cannot_hold_is_refused(row):
    check_fails("[row] -> write(xml('o.xml'))", "XML", row=row)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_attribute_never_loses_an_entity(encoding):
    start = '<!DOCTYPE a SYSTEM "a.dtd" [<!ENTITY e "in">]><a>'
    saved(f"{start}<b c='>&e;&lt;&#65;'><![CDATA[&x;]]></b></a>".encode(encoding))
    check("read(xml('f'))", [{"@c": ">in<A", "text()": "&x;"}])
    saved(f"{start}<b a='>' c='caf&eacute;'/></a>".encode(encoding))
    check_fails("read(xml('f'))", "never loaded")


def test_nesting_outside_the_chosen_elements_has_a_limit():
    saved("<a>" * 20_000)
    check_fails("read(xml('f', {element: 'b'}))", "levels deep")
