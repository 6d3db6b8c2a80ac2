"""`grokdesk eval`: runs cases through the real loop, with a real model and no effects."""
