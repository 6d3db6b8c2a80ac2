"""A small ticket desk on loopback: an MCP server that each person signs in to. Needs `mcp`."""

from grokdesk.testing.tickets.desk import Call, Ticket, TicketDesk

__all__ = ["Call", "Ticket", "TicketDesk"]
