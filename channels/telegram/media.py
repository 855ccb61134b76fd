"""Files, as Telegram describes and takes them."""

import mimetypes

from telegram import InputFile

from channels.telegram.api import Json
from turngate.chat import Attachment, Upload

# The usual extension and media type of each kind, for when a message states none.
# An animation also comes as a document, so the order matters.
KINDS = {
    "photo": ("jpg", "image/jpeg"),
    "voice": ("ogg", "audio/ogg"),
    "audio": ("mp3", "audio/mpeg"),
    "video": ("mp4", "video/mp4"),
    "video_note": ("mp4", "video/mp4"),
    "animation": ("mp4", "video/mp4"),
    "sticker": ("webp", "image/webp"),
    "document": ("bin", ""),
}
MOVING_STICKERS = {
    "is_video": ("webm", "video/webm"),
    "is_animated": ("tgs", "application/x-tgsticker"),
}
PREVIEWED = ("image/jpeg", "image/png")


def attachments(message: Json) -> tuple[Attachment, ...]:
    """A message has one at most."""
    kind = next((kind for kind in KINDS if kind in message), None)
    if kind is None:
        return ()
    file = message[kind]
    if kind == "photo":  # which comes in several sizes
        file = max(file, key=lambda size: size["width"] * size["height"])
    extension, usual_type = next(
        (format for flag, format in MOVING_STICKERS.items() if file.get(flag)), KINDS[kind]
    )
    name = file.get("file_name") or f"{kind}-{message['message_id']}.{extension}"
    media_type = file.get("mime_type", usual_type)
    return (Attachment(name, media_type, file.get("file_size", 0), file["file_id"]),)


def document(file: Upload) -> Json:
    """The arguments of sendDocument. It shows a picture too, where sendPhoto would recompress it.

    Left to detect the type, Telegram makes a video of a GIF and a sticker of a WebP.
    """
    name = " ".join(file.name.split())  # it goes in a header
    return {
        "document": InputFile(file.data, name),
        "disable_content_type_detection": mimetypes.guess_type(name)[0] not in PREVIEWED,
    }
