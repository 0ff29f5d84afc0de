"""Vulnerability triage: which advisories for a project's pinned packages can its code reach?"""
