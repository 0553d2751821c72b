"""Files that people post."""

from pydantic import Field

from helpkin.core.state.base import Value

IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
PDF = "application/pdf"
TEXT = "text/plain"


class FileRef(Value):
    """Names a stored file."""

    id: str
    name: str
    media_type: str


class File(FileRef):
    """A file with its content, which is UTF-8 if its type is `TEXT`."""

    data: bytes = Field(repr=False)

    @property
    def ref(self) -> FileRef:
        return FileRef(id=self.id, name=self.name, media_type=self.media_type)
