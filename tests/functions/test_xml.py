import pytest

import jaqldask

XSL = 'xmlns:xsl="http://www.w3.org/1999/XSL/Transform"'
DOCUMENT = '<a xmlns:n="urn:n"><b id="1">x<c/></b><n:b>y</n:b><!--z--></a>'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<a/>", {"a": {}}),
        ("<a>\n <b> x </b>\n</a>", {"a": {"b": " x "}}),
        ("<a>1<!--c-->2<![CDATA[<]]>&amp;</a>", {"a": "12<&"}),
        ('<a k="v">x</a>', {"a": {"@k": "v", "text()": "x"}}),
        ("<a>x<b/>y</a>", {"a": {"text()": ["x", "y"], "b": {}}}),
        ('<a xmlns="urn:n"><b>1</b></a>', {"urn:n": {"a": {"urn:n": {"b": "1"}}}}),
        ('<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>', {"a": "é"}),
        ('<!DOCTYPE a [<!ENTITY e "inner">]><a>&e;</a>', {"a": "inner"}),
    ],
)
def test_xml_to_json(text, expected):
    assert jaqldask.run("xmlToJson(text)", text=text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-12", "-12"),
        ("1234567890", '"1234567890"'),
        ("1e3", "1000.0"),
        ("false", "false"),
        ("2024/03/01", "date('2024-03-01T00:00:00.000Z')"),
        ("31-02-2024", '"31-02-2024"'),
    ],
)
def test_guessed_types(check, text, expected):
    check("typedXmlToJson(text).a", expected, text=f"<a>{text}</a>")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a/b/text()", ["x"]),
        ("//@id", [{"@id": "1"}]),
        ("/a/b", [{"b": [{"@id": "1"}, {"c": ""}, {"text()": "x"}]}]),
        ("//p:b", [{"b": "y"}]),
        ("//comment()", ["z"]),
        ("string(//b)", ["x"]),
        ("//missing", []),
    ],
)
def test_xpath(path, expected):
    assert jaqldask.run("xpath(text, path, {p: 'urn:n'})", text=DOCUMENT, path=path) == expected


def test_text_stays_text_in_written_xml():
    text = "</a><b c='\"'> &amp; ]]>\r\n"
    assert jaqldask.run("xmlToJson(jsonToXml({a: text})).record.a.'text()'", text=text) == text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("xmlToJson('<a>')", "as XML"),
        ("xpath('<a/>', '//[')", "as an XPath"),
        ("xslt('<a/>', '<b/>')", "as a stylesheet"),
        ("jsonToXml({'a><b': 1})", "field names that XML allows"),
        ("jsonToXml('\\u0000')", "characters that XML allows"),
    ],
)
def test_refusals(check, query, message):
    check(query, f"error: {message}")


@pytest.fixture
def private(tmp_path):
    """A file that would load as an entity, a document or a stylesheet."""
    path = tmp_path / "private.xml"
    path.write_text(
        f'<xsl:stylesheet version="1.0" {XSL}>'
        '<xsl:template match="/"><found/></xsl:template></xsl:stylesheet>'
    )
    return path.as_uri()


def test_an_external_entity_is_not_loaded(check, private):
    text = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{private}">]><a>&e;</a>'
    check("xmlToJson(text)", "error: as XML", text=text)


def test_entities_cannot_swell_without_limit(check):
    levels = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 9))
    text = f'<!DOCTYPE a [<!ENTITY e0 "x">{levels}]><a>&e8;</a>'
    check("xmlToJson(text)", "error: as XML", text=text)


@pytest.mark.parametrize(
    "body",
    [
        '<xsl:include href="{}"/>',
        '<xsl:template match="/"><r><xsl:copy-of select="document(\'{}\')"/></r></xsl:template>',
    ],
)
def test_a_stylesheet_reads_no_file(check, private, body):
    sheet = f'<xsl:stylesheet version="1.0" {XSL}>{body.format(private)}</xsl:stylesheet>'
    check("xslt('<a/>', sheet)", "error: stylesheet", sheet=sheet)
