"""A file that goes to the model as it is."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Attachment:
    """An image or a PDF, which the model reads by itself."""

    name: str
    media_type: str
    data: str = field(repr=False)  # base64

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"
