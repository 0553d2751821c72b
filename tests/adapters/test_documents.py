import io

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from helpkin.adapters.documents import UnreadableError, WatchedFolder, find_documents, read_document, read_files

SECRET = "---\ntitle: Café hours\nurl: https://help.example.com/a\ninternal: true\n---\n\nThe café opens at nine.\n"


def pdf(*lines, password=None):
    def named(**entries):
        values = (NameObject(value) if isinstance(value, str) else value for value in entries.values())
        return DictionaryObject(zip((NameObject(f"/{key}") for key in entries), values, strict=True))

    writer, content = PdfWriter(), StreamObject()
    page = writer.add_blank_page(600, 800)
    page[NameObject("/Resources")] = named(Font=named(F=named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")))
    content.set_data(f"BT /F 12 Tf 50 700 Td {' '.join(f'({line}) Tj 0 -20 Td' for line in lines)} ET".encode())
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        SECRET.encode(),
        SECRET.encode("utf-8-sig"),
        SECRET.encode("utf-16"),
        SECRET.encode("cp1252"),
        SECRET.replace("\n", "\r\n").encode(),
        f"\n\n{SECRET}".replace("internal: true", 'Internal: "Yes"').encode(),
    ],
)
def test_front_matter_is_read_however_the_file_was_saved(data):
    found = read_document(data, ".md", "a.md")

    assert (found.title, found.url, found.internal) == ("Café hours", "https://help.example.com/a", True)
    assert found.text == "The café opens at nine."


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# Using C#\n\nText.", "Using C#"),
        ("Adding seats\n\nOwners add teammates.", "Adding seats"),
        ("Owners add teammates.", "adding more seats"),
        ("---\ntitle: 404\n---\nText.", "404"),
        ("---\ntitle:\n---\n# Heading\nText.", "Heading"),
        ("<!-- a note -->\n# Heading\nText.", "Heading"),
    ],
)
def test_the_title_is_given_or_the_first_line_or_the_files_name(text, title):
    assert read_document(text.encode(), ".md", "docs/adding-more_seats.md").title == title


def test_an_authors_comment_is_dropped_but_one_in_code_stays():
    found = read_document(b"Paste `<!-- widget -->` there.<!-- ask legal -->", ".md", "a.md")
    assert found.text == "Paste `<!-- widget -->` there."


def test_html_gives_its_content_without_the_site_around_it():
    page = """<html><head><title>Exports | Acme</title><style>p {}</style>
        <link rel="canonical" href="https://help.example.com/a/exports"></head>
        <body><header><h1>Acme</h1></header><nav>Pricing</nav><main><h1>Exports</h1><!-- draft -->
        <ol><li>Open <a href="../settings">Settings</a></li><li>See ERR_4012 &amp; more</li></ol>
        <script>track()</script></main><footer>Legal</footer></body></html>"""

    found = read_document(page.encode(), ".html", "a.html")

    assert (found.title, found.url) == ("Exports", "https://help.example.com/a/exports")
    assert found.text == "# Exports\n\n1. Open [Settings](https://help.example.com/settings)\n2. See ERR_4012 & more"


def test_a_pdf_gives_its_text():
    found = read_document(pdf("Warranty", "It lasts two years."), ".pdf", "a.pdf")
    assert (found.title, found.text) == ("Warranty", "Warranty\nIt lasts two years.")


@pytest.mark.parametrize(
    ("data", "suffix", "why"),
    [
        (b"---\ntitle: a: b\ninternal: true\n---\nText", ".md", "not valid YAML"),
        (b"---\ninternal: true\n\nText", ".md", "two lines of ---"),
        (b"---\ninternal:true\n---\nText", ".md", "two lines of ---"),
        (b"+++\ninternal = true\n+++\nText", ".md", "two lines of ---"),
        (b"---\ninternal: maybe\n---\nText", ".md", "true or false"),
        (b"---\nurl: help.example.com\n---\nText", ".md", "starts with https://"),
        (b" \n", ".txt", "no text"),
        (b"", ".md", "empty"),
        (bytes(range(256)) * 4, ".txt", "not text"),
        (b"%PDF-1.7 cut off", ".pdf", "damaged"),
        (pdf(), ".pdf", "OCR"),
        (pdf("Text", password="x"), ".pdf", "password"),
        (b"PK", ".docx", "save it as"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_says_why(data, suffix, why):
    with pytest.raises(UnreadableError, match=why):
        read_document(data, suffix, f"a{suffix}")


def test_a_folder_is_read_past_bad_files_and_without_hidden_ones(tmp_path):
    root = tmp_path / "docs"
    for name in ("a.MD", "Internal/deep/b.txt", "bad.pdf", "c.docx", "logo.png", ".git/d.md", "._a.md"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("Some text.")
    (root / "link.md").symlink_to("nowhere.md")

    harvest = read_files(root, find_documents(root), tmp_path)

    assert {one.source: one.internal for one in harvest.articles} == {
        "docs/a.MD": False,
        "docs/Internal/deep/b.txt": True,
    }
    assert set(harvest.skipped) == {"docs/bad.pdf", "docs/c.docx", "docs/link.md"}


def test_a_watched_folder_follows_its_files(tmp_path):
    folder, file = WatchedFolder(tmp_path / "knowledge"), tmp_path / "knowledge" / "a.md"
    assert folder.articles() == []

    file.parent.mkdir()
    for text in ("First.", "The second."):
        file.write_text(text)
        assert [one.text for one in folder.articles()] == [text]

    file.unlink()
    assert folder.articles() == []
