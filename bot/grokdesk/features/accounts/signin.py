"""Puts together the parts with which a person connects an account."""

from grokdesk.feature import Parts
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.attempts import Attempts
from grokdesk.features.accounts.codes import HINT
from grokdesk.features.accounts.confirming import CodeConfirmer, CodeTyped
from grokdesk.features.accounts.controls import Controls
from grokdesk.features.accounts.invitations import CONNECT, DISCONNECT, ENTER_CODE, Invitations
from grokdesk.features.accounts.moving import QuestionMover, RemoveQuote
from grokdesk.features.accounts.pages import Pages
from grokdesk.features.accounts.resuming import ExpireWait, QuestionResumer, SayStopped
from grokdesk.features.accounts.waiting import WaitingQuestions
from grokdesk.services import Services
from grokdesk.slack.interceptors import Interceptor
from grokdesk.slack.questions import Questions


def signin_parts(services: Services, accounts: Accounts) -> Parts:
    chat, home, queue = services.chat, services.home, services.queue
    attempts, waiting = Attempts(services.db), WaitingQuestions(services.db)
    public_url = services.environment.grokdesk_public_url or ""
    invitations = Invitations(accounts, attempts, chat, queue, public_url)
    questions, file = Questions(chat, services.admission), services.manifest_file
    moving = QuestionMover(services.db, questions, chat, queue, file, services.canceller)
    resuming = QuestionResumer(accounts, waiting, invitations, moving, chat, queue)
    confirming = CodeConfirmer(accounts, attempts, invitations, resuming, chat, home, queue)
    controls = Controls(accounts, attempts, invitations, chat, home, queue)
    services.canceller.stoppers.append(resuming.stop_said)
    services.canceller.on_withdraw.append(moving.withdraw)
    return Parts(
        handlers={
            CodeTyped: confirming.handle,
            ExpireWait: resuming.expire,
            RemoveQuote: moving.remove_quote,
            SayStopped: resuming.say_stopped,
        },
        buttons={CONNECT: controls.connect_clicked, DISCONNECT: controls.disconnect_clicked},
        forms={ENTER_CODE: confirming},
        commands=controls.commands,
        panels=[controls.panel],
        pauses=[resuming.pause],
        interceptors=[Interceptor(HINT, confirming.intercept)],
        stoppers=[resuming.stop],
        routes=Pages(accounts, attempts, invitations, services.directory, queue).routes,
    )
