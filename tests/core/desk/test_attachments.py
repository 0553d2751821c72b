import io
import random
import zlib

import pytest
from pypdf import PdfWriter
from pypdf.annotations import FreeText, Link
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, StreamObject, TextStringObject

from helpkin.core.state.files import PDF, TEXT, File
from helpkin.core.text import pdf as pdf_text
from tests.adapters.test_documents import pdf
from tests.core.text.samples import PASSWORD, RANDOM
from tests.standins.stage import PNG
from tests.world import JANE

LOG = f"Überweisung für Köln failed\npassword={PASSWORD}\n"
COLOURED = f"\x1b]0;deploy\x07\x1b[31mÜberweisung für Köln failed\x1b[0m\npassword=\x1b[1m{PASSWORD}\x1b[0m\n"


async def attach(world, name, data):
    """The files that the model is given, and the customer's view."""
    world.model.will("Which version?")
    chat = world.dm(JANE)
    await chat.says("It fails", files=[File(id="upload", name=name, media_type="", data=data)])
    return [part for part in world.model.requests[-1].history if isinstance(part, File)], chat


def edited(change):
    writer = PdfWriter(clone_from=io.BytesIO(pdf("Sync failed")))
    change(writer)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def inflate(writer):
    stream = StreamObject()
    stream.set_data(zlib.compress(b"q Q " * 10_000_000, 1))
    stream[NameObject("/Filter")] = NameObject("/FlateDecode")
    writer.pages[0][NameObject("/Contents")] = writer._add_object(stream)


def fill_in_form(writer):
    field = {"/FT": NameObject("/Tx"), "/T": TextStringObject("Password"), "/V": TextStringObject(PASSWORD)}
    fields = ArrayObject([writer._add_object(DictionaryObject({NameObject(key): field[key] for key in field}))])
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject({NameObject("/Fields"): fields})


LOGS = {
    "colours": COLOURED.encode(),
    "colours in Latin-1": COLOURED.encode("latin-1"),
    "colours in UTF-16": COLOURED.encode("utf-16"),
    "colours in UTF-16 with no mark": COLOURED.encode("utf-16-le"),
    "Cyrillic in UTF-16 with no mark": f"Ошибка подключения к серверу\n{COLOURED}".encode("utf-16-be"),
    "padded with NULs": bytes(4000) + LOG.encode() + bytes(4000),
    "separated by NULs": LOG.replace("\n", "\0").encode(),
    "UTF-16 appended": b"\x1b[1mStarted\x1b[0m\n" * 20 + LOG.encode("utf-16-le"),
    **{f"starts with {start}": f"{start} {LOG}".encode() for start in ("BMW", "MZ-4", "GIF", "ID3", "%PDF")},
    "starts with BM and has NULs": b"BMW " + LOG.encode() + bytes(100),
}


@pytest.mark.parametrize("data", LOGS.values(), ids=LOGS)
async def test_a_log_is_read_and_masked_however_it_was_written(world, data):
    [file], _ = await attach(world, "out.log", data)

    assert file.media_type == TEXT
    assert "Köln failed\npassword=[secret]\n" in file.data.decode()
    assert not world.stored(PASSWORD)


@pytest.mark.parametrize("data", [PNG, pdf("Invoice INV-1002"), pdf()], ids=["picture", "PDF", "scan"])
async def test_a_file_with_nothing_to_mask_is_passed_on_as_it_is(world, data):
    [file], _ = await attach(world, "upload", data)

    assert file.media_type in ("image/png", PDF)
    assert file.data == data


@pytest.mark.parametrize("data", [random.Random(1).randbytes(3000), pdf("A", password="x")], ids=["binary", "locked"])
async def test_what_nobody_here_can_read_is_kept_for_staff(world, data):
    files, chat = await attach(world, "upload", data)
    await chat.says("I want a human")

    assert files == []
    assert [file.data for post in world.staff().posts for file in post.files] == [data]


@pytest.mark.parametrize(
    "data",
    [
        pdf("Sync failed", "Password:", PASSWORD),
        b"\n\n" + pdf("Sync failed", f"Password: {PASSWORD}"),
        edited(lambda writer: writer.add_metadata({"/Subject": f"password={PASSWORD}"})),
        edited(lambda writer: writer.add_annotation(0, FreeText(text=f"password={PASSWORD}", rect=(0, 0, 90, 90)))),
        edited(lambda writer: writer.add_annotation(0, Link(url=f"ftp://j:{PASSWORD}@a.example", rect=(0, 0, 9, 9)))),
        edited(fill_in_form),
    ],
    ids=["page", "late header", "properties", "comment", "link", "form"],
)
async def test_a_pdf_with_a_secret_becomes_its_masked_text(world, data):
    [file], _ = await attach(world, "setup.pdf", data)

    assert (file.name, file.media_type) == ("setup.pdf.txt", TEXT)
    assert b"Sync failed" in file.data
    assert b"[secret]" in file.data
    assert not world.stored(PASSWORD[:9])


@pytest.mark.parametrize("fault", ["damaged", "inflating", "slow"])
async def test_a_pdf_that_cannot_be_checked_is_not_kept(world, monkeypatch, fault):
    data = edited(inflate) if fault == "inflating" else pdf("Sync failed")
    if fault == "slow":
        monkeypatch.setattr(pdf_text, "_SECONDS", 0)

    files, chat = await attach(world, "setup.pdf", data[:-200] if fault == "damaged" else data)

    assert files == []
    assert "I got setup.pdf" in chat.text
    assert not world.stored("%PDF")


@pytest.mark.parametrize("data", [b"Sync failed", b"PK\x03\x04" + bytes(40)], ids=["read", "refused"])
async def test_a_secret_in_a_file_name_is_masked(world, data):
    _, chat = await attach(world, f"{'a' * 83} sk_live_{RANDOM}.txt", data)
    await chat.says("I want a human")

    [file] = [file for post in world.staff().posts for file in post.files]
    assert "sk_live" not in file.name + chat.text + world.model.last_seen
