"""Read a parsed page as a person would."""


def text(element):
    return " ".join("".join(element.itertext()).split())


def of_class(element, name):
    return [each for each in element.iter() if name in each.get("class", "").split()]


def cells(table):
    return [[text(cell) for cell in row] for row in table.find("tbody")]


def sections(page):
    return {text(article.find(".//h3")): article for article in page.iter("article")}


def assert_stands_alone(page):
    ids = [element.get("id") for element in page.iter() if element.get("id")]
    assert len(ids) == len(set(ids))
    for element in page.iter():
        assert element.tag not in ("script", "img", "iframe", "object", "image", "use")
        assert not any(name.startswith("on") or name == "src" for name in element.attrib)
        assert element.get("href") in (None, "data:,") or element.get("href").removeprefix("#") in ids
    style = page.find(".//style").text
    assert "url(" not in style and "@import" not in style
