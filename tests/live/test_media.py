"""What the code assumes of xAI's image models and speech to text. These requests are billed."""

import base64

import filetype
import pytest

from grokdesk.features.pictures.settings import PictureOptions
from grokdesk.grok import media
from grokdesk.records import Attachment, Usage
from tests.samples import wav


@pytest.fixture(autouse=True)
def xais_key(environment, needed):
    needed("XAI_API_KEY")
    if not environment.key_is_xais:
        pytest.skip("these need xAI's own key")


async def test_a_picture_comes_inline_at_its_listed_price_and_can_be_changed(environment):
    model, first, second = PictureOptions().model, Usage(), Usage()
    fox = await media.draw(environment, first, model, "A red fox", aspect_ratio="16:9")
    source = Attachment("fox", filetype.guess_mime(fox), base64.b64encode(fox).decode())
    changed = await media.draw(environment, second, model, "Add a hat", source=source)
    assert {source.media_type, filetype.guess_mime(changed)} <= {"image/png", "image/jpeg"}
    assert first.ticks == media.picture_ticks(model, is_edit=False)
    assert second.ticks == media.picture_ticks(model, is_edit=True)


async def test_speech_to_text_needs_only_a_file_and_gives_its_length(environment, stand_ins):
    if stand_ins:
        stand_ins[1].media.will_hear("", 2)
    await media.transcribe(environment, usage := Usage(), wav(2), "wav")
    assert usage.ticks == pytest.approx(media.speech_ticks(2), rel=0.1)
