import pytest

from pytest_selfconsistency import answers

# Each intent, with a ticket that shows the model what it means.
INTENTS = {
    "refund": "I want my money back.",
    "cancel_order": "Please cancel my order.",
    "track_order": "When will my package arrive?",
    "change_address": "Deliver it to a different address.",
    "damaged_item": "The vase came broken.",
    "wrong_item": "I received something I did not order.",
    "payment_problem": "My payment failed.",
    "invoice_request": "Please send me an invoice.",
    "login_help": "I cannot log in.",
    "delete_account": "Delete my account.",
    "product_question": "What is this shirt made of?",
    "unsubscribe": "No more newsletters.",
}


def prompt(ticket):
    task = f"Classify the support ticket. Reply with its intent only: {', '.join(INTENTS)}"
    messages = [{"role": "system", "content": task}]
    for intent, example in INTENTS.items():
        messages.append({"role": "user", "content": example})
        messages.append({"role": "assistant", "content": intent})
    return [*messages, {"role": "user", "content": ticket}]


@pytest.mark.self_consistency(min_accuracy=0.6)
@pytest.mark.sc_cases("support_tickets.csv")
def test_support_tickets(sc_model, ticket, intent):
    assert sc_model(prompt(ticket), extract=answers.label(INTENTS), max_tokens=20) == intent
